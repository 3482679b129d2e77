//! Signing in to the dashboard, and what each owner can see there.

use std::fs;

use crewline_rig::{eventually, http};
use serde_json::{Value, json};

use super::{VIEWS, assert_no_page_errors, call, link, open};
use crate::shared::Hub;
use crate::support::{Crewline, assert_has, text, world};

#[test]
fn link_is_single_use_and_session_needs_cookie_and_key() {
    let world = world();
    world.send("human", "For the owner alone");
    let url = link(&world);
    let page = world.page(&url);
    page.see("For the owner alone");
    page.step(json!(["reload"]));
    page.see("For the owner alone");
    assert!(!text(&page.evaluate("location.href")).contains("link_"));
    assert_eq!(page.evaluate("document.cookie"), "");
    let policy =
        text(&page.evaluate("fetch('.').then((it) => it.headers.get('content-security-policy'))"));
    ["default-src 'none'", "frame-ancestors 'none'"].iter().for_each(|it| assert_has(&policy, it));
    assert!(!policy.contains("unsafe"));

    let jar = page.step(json!(["cookies"]))[0].take();
    assert_eq!(jar["sameSite"], "Strict");
    let cookie = format!("{}={}", text(&jar["name"]), text(&jar["value"]));
    let key = text(&page.evaluate("Object.values(localStorage)[0]"));
    let (cookie, key) = (("Cookie", cookie.as_str()), ("Crewline-Key", key.as_str()));
    let status = |op: &str, headers: &[_]| {
        http(
            "POST",
            &format!("{}/api/v1/{op}", world.url()),
            headers,
            br#"{"name":"eve","team":"api"}"#,
        )
        .unwrap()
        .0
    };
    let elsewhere = ("Origin", "http://127.0.0.1:1");
    let tries = [&[cookie, key][..], &[cookie], &[key], &[cookie, key, elsewhere]];
    assert_eq!(tries.map(|headers| status("list_agents", headers)), [200, 401, 401, 403]);
    for op in ["add_owner", "make_sign_in_link", "issue_token", "invite"] {
        assert_eq!(status(op, &[cookie, key]), 403, "{op}");
    }
    let opening =
        br#"{"name":"eve","holder":"h","device":"d7","client":"codex","mode":"write","cwd":"/"}"#;
    let run = http("POST", &format!("{}/api/v1/open_run", world.url()), &[cookie, key], opening);
    let run = text(&run.unwrap().1.parse::<Value>().unwrap()["token"]);
    page.click("Sign out");
    page.see("You are not signed in");
    assert_eq!(status("list_agents", &[cookie, key]), 401);
    assert_eq!(world.post(&run, "list_agents", json!({})).0, 401, "its run outlived the browser");

    page.step(json!(["open", url]));
    page.see("That link has been used");
    assert_eq!(page.step(json!(["cookies"])), json!([]));
    assert!(!page.text().contains("For the owner alone"));
    assert_eq!(page.step(json!(["audit"])), json!([]));
}

#[test]
fn ui_keeps_link_out_of_browser_arguments() {
    let world = world();
    world.add_script("xdg-open", r#"echo "$@" > ~/opened"#);
    assert_eq!(world.json(["ui"])["opened"], true);
    let opened = eventually("the browser", || {
        fs::read_to_string(world.home().join("opened")).ok().filter(|it| it.ends_with('\n'))
    });
    assert!(!opened.contains("link_"), "{opened}");
    world.page(&format!("file://{}", opened.trim())).see("Needs you");
}

#[test]
fn owners_see_only_own_data_and_revoked_device_is_signed_out() {
    let hub = Hub::start();
    let [alice, bob] = ["alice", "bob"].map(|name| hub.add_owner(name));
    let invite = text(&hub.json_as(&alice, ["team", "invite", "room"])["invite"]);
    hub.json_as(&bob, ["team", "join", &invite]);
    let token = |owner: &str, name, team| {
        text(&hub.json_as(owner, ["token", name, "--team", team])["token"])
    };
    let (zoe, spy) = (token(&bob, "zoe", "room"), token(&bob, "secret-agent", "secret-team"));
    hub.json_as(&spy, ["send", "human", "secret of another team"]);
    hub.json_as(&zoe, ["send", "human", "secret for bob"]);
    hub.json_as(&zoe, ["send", "human-alice", "Hello alice"]);
    let ci = token(&alice, "ci", "room");
    let device = world();
    crate::headless::fake_codex(&device, "begin; finish Hello");
    let paired: Value =
        hub.pair(&device, hub.port, "alice", &["--agent", "ann", "--client", "codex"]);
    let machine = text(&paired["device"]["name"]);

    let page = open(&device);
    page.step(json!(["choose", "Team", "room"]));
    ["Hello alice", &machine].iter().for_each(|it| page.see(it));
    for (view, shown) in
        VIEWS.into_iter().zip(["zoe", "Hello alice", "Latest turn", "Set budget", "online"])
    {
        page.follow(view);
        page.see(shown);
        assert!(!page.text().contains("secret"), "{view}: {}", page.text());
    }
    assert_eq!(page.step(json!(["cookies"]))[0]["secure"], true);

    let revoke = |what: &str| {
        page.click(&format!("Revoke {what}"));
        page.step(json!(["tabTo", "Revoke"]));
        page.step(json!(["press", "Enter"]));
    };
    revoke("ci's token");
    page.see("Revoked ci's token");
    assert_eq!(
        hub.world.with_token(&ci, ["list", "--json"]).run().error()["error"],
        "unauthorized"
    );
    revoke(&machine);
    page.see("You are not signed in");
    assert_no_page_errors(&page);
}

#[test]
fn sign_out_or_owner_change_clears_page_even_offline() {
    let world = world();
    let [alice, bob] =
        ["alice", "bob"].map(|name| text(&world.json(["owner", "add", name])["token"]));
    let link_of = |owner: &str| {
        let ci = call(&world, owner, "issue_token", json!({ "name": "ci", "team": "api" }));
        let path = call(&world, owner, "make_sign_in_link", json!({}))["path"].take();
        (text(&ci["token"]), format!("{}{}", world.url(), text(&path)))
    };
    let ((alices, first), (bobs, second)) = (link_of(&alice), link_of(&bob));
    for (ci, body) in [(&alices, "secret mail"), (&bobs, "Hello bob")] {
        call(&world, ci, "send_message", json!({ "to": "human", "body": body }));
    }
    let page = world.page(&first);
    let has_nothing_secret = || {
        let all = "document.body.innerHTML + [...document.querySelectorAll('textarea')].map((it) => it.value) + Object.values(sessionStorage)";
        !text(&page.evaluate(all)).contains("secret")
    };
    page.follow("Threads");
    page.see("secret mail");
    page.fill("Message", "secret draft");
    assert!(!has_nothing_secret());

    page.step(json!(["goto", second]));
    page.see("Sign bob out");
    page.follow("Threads");
    page.see("New message");
    page.see("Hello bob");
    assert!(has_nothing_secret());

    world.json(["daemon", "stop"]);
    page.click("Sign bob out");
    page.see("This browser is signed out, but the hub could not be told");
    assert_eq!(page.evaluate("localStorage.length"), 0);
    for _ in 0..2 {
        page.step(json!(["back"]));
        assert!(has_nothing_secret() && !page.text().contains("Hello bob"), "{}", page.text());
    }
    assert_no_page_errors(&page);
}
