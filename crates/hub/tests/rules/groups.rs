//! Mail to a large group: every result fits a model's page, and no member blocks the others.

use crewline_protocol::limits;

use crate::fixture::*;

const MEMBERS: usize = 120;

fn members(crew: &Crew) -> Vec<Actor<'_>> {
    (0..MEMBERS).map(|number| crew.script(&format!("{number:03}-{}", "x".repeat(60)))).collect()
}

#[track_caller]
fn assert_fits(result: &Value) {
    let bytes = result.to_string().len();
    assert!(bytes <= limits::PAGE_BYTES, "{bytes} bytes");
}

#[test]
fn large_roster_and_receipts_fit_model_page() {
    let crew = crew();
    let (ann, _members) = (crew.seat("ann"), members(&crew));
    let (mut names, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = ann.call("list_agents", json!({ "offset": offset }));
        assert_fits(&page);
        names.extend(each(&items(&page["agents"]), "name"));
        offset = page["next_offset"].clone();
    }
    assert_eq!(names, each(&crew.agents(), "name"));
    assert_eq!(names.len(), MEMBERS + 1);

    let mut small = crew.seat("small");
    small.acting.page_bytes = Some(4000);
    let sent = small.call("send_message", json!({ "to": "all", "body": "hello" }));
    for result in [small.call("get_delivery_status", json!({ "id": sent["id"] })), sent] {
        assert!(result.to_string().len() <= 4000);
        let counted = result["not_shown"]["stored"].as_u64().unwrap() as usize;
        assert_eq!(items(&result["deliveries"]).len() + counted, MEMBERS + 1);
    }
}

#[test]
fn large_group_answers_are_paged() {
    let crew = crew();
    let (ann, members) = (crew.seat("ann"), members(&crew));
    let id = ann.ask("all", "well?");
    assert_fits(&ann.outcome(&id));
    let waiting = ann.begin("talk", json!({ "id": id, "timeout_s": 600 }));
    members.iter().rev().for_each(|member| drop(member.reply(&id, &"yes ".repeat(1000))));

    let first = ann.finish(waiting).unwrap();
    assert_fits(&first);
    let shown = items(&first["results"]);
    assert_eq!(first["status"], "completed");
    assert_eq!(first["not_shown"]["completed"], MEMBERS - shown.len());
    assert!(shown.iter().all(|it| text(&it["response"]).starts_with("yes yes")));
    assert_eq!(crew.agent("ann")["unread"], MEMBERS - shown.len());
    assert_has(&first["hint"], "get_inbox");
    let second = each(&items(&ann.outcome(&id)["results"]), "target");
    assert!(each(&shown, "target").iter().all(|name| !second.contains(name)));
}

#[test]
fn group_mail_skips_and_reports_full_mailbox() {
    let crew = crew();
    let (ann, bob, _cat) = (crew.script("ann"), crew.script("bob"), crew.script("cat"));
    crew.inflate_unread("cat", limits::UNREAD);
    let input = json!({ "to": "all", "body": "hello", "key": "once" });
    for sent in [ann.call("send_message", input.clone()), ann.call("send_message", input)] {
        assert_eq!(each(&items(&sent["deliveries"]), "to"), ["bob"]);
        assert_eq!(sent["mailbox_full"], json!(["cat"]));
    }
    let id = ann.ask("all", "well?");
    bob.reply(&id, "yes");
    let outcome = ann.outcome(&id);
    assert_eq!(
        (&outcome["status"], &outcome["mailbox_full"]),
        (&json!("completed"), &json!(["cat"]))
    );

    crew.inflate_unread("bob", limits::UNREAD);
    assert_eq!(
        ann.error_code("send_message", json!({ "to": "all", "body": "x" })),
        Code::MailboxFull
    );
}
