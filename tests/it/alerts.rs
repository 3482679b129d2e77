//! Alerts, on the desktop and through `notify`.

use crewline_rig::eventually;
use serde_json::json;

use crate::support::{Crewline, assert_has, awkward_text, each, text, world};

#[test]
fn mail_to_human_shows_one_escaped_notification() {
    let world = world();
    let ann = world.bridge("ann");
    for body in ["--help <b>a</b> & \\n\n$(id)", "the last"] {
        ann.call("send_message", json!({ "to": "human", "body": body })).unwrap();
    }
    let shown =
        eventually("two notifications", || Some(world.notifications()).filter(|it| it.len() >= 2));
    let first = [
        "--app-name=Crewline",
        "--",
        "ann in api wrote to you",
        r"--help &lt;b&gt;a&lt;/b&gt; &amp; \\n $(id)",
    ];
    assert_eq!((shown.len(), &shown[0]), (2, &first.map(String::from).to_vec()));
    assert_eq!(shown[1][3], "the last");
}

#[test]
fn notify_command_gets_json_and_replaces_desktop_alert() {
    let world = world();
    world.record_alerts();
    let ann = world.bridge("ann");
    let asking = ann.begin("talk", json!({ "to": "human", "body": awkward_text() }));

    let alert = eventually("an alert", || world.alerts().pop());
    assert_eq!(each(&json!([alert]), "body"), [awkward_text()]);
    assert_eq!([&alert["kind"], &alert["agent"], &alert["team"]], ["question", "ann", "api"]);
    assert_eq!(world.json(["inbox"])["messages"][0]["id"], alert["id"]);
    world.json(["reply", &text(&alert["id"]), "go ahead"]);
    assert_eq!(ann.finish(asking).unwrap()["response"], "go ahead");
    assert_eq!((world.alerts().len(), world.notifications().len()), (1, 0));
}

#[test]
fn failed_notify_command_keeps_mail_and_shows_in_doctor() {
    let world = world();
    world.json(["config", "set", "notify", "exit 7"]);
    world.send("human", "kept");
    let doctor = || world.crewline(["doctor", "--client", "claude"]).run().stdout;
    assert_has(
        eventually("the failure", || Some(doctor()).filter(|it| it.contains("not shown"))),
        "exit status: 7",
    );
    assert_eq!(world.json(["inbox"])["messages"][0]["body"], "kept");

    world.record_alerts();
    world.send("human", "shown");
    eventually("the failure to be forgotten", || !doctor().contains("not shown"));
}
