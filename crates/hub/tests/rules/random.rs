//! Random sequences of calls, and the invariants that must hold after any of them.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::fixture::*;

const CHOSEN: [&str; 3] = ["ann", "bob", "cat"];
const ADDRESSES: [&str; 7] = ["ann", "bob", "cat", "claude", "claude-2", "all", "human"];
const CONVERSATIONS: [&str; 4] = ["a", "b", "c", "d"];

struct History<'a> {
    crew: &'a Crew,
    random: Rng,
    seats: Vec<Actor<'a>>,
    /// The id and body of everything that was accepted.
    accepted: Vec<(String, String)>,
    /// The owner's questions.
    asked: Vec<String>,
}

#[test]
fn random_histories_keep_invariants() {
    for seed in 0..8 {
        // Name the thread after the seed, so that a failure shows the seed.
        let thread = std::thread::Builder::new().name(format!("seed {seed}"));
        thread.spawn(move || run_history(seed)).unwrap().join().unwrap();
    }
}

fn run_history(seed: u64) {
    let crew = crew();
    crew.set(Key::MaxHops, 4);
    crew.set(Key::MaxWakesPerHour, 6);
    let random = Rng::with_seed(seed);
    let mut history =
        History { crew: &crew, random, seats: vec![], accepted: vec![], asked: vec![] };
    for step in 0..250 {
        history.step(step);
        if step % 25 == 0 {
            assert_unread_counts(&crew);
        }
    }
    history.seats.iter().for_each(Actor::leave);
    assert_unread_counts(&crew);

    for id in &history.asked {
        assert_ne!(crew.owner().outcome(id)["status"], "timeout", "{}", crew.receipt(id));
    }
    let log = crew.log();
    for (id, body) in &history.accepted {
        let logged = log.iter().find(|message| message["id"] == *id).unwrap();
        assert!(logged["body"] == *body && !items(&logged["deliveries"]).is_empty(), "{logged}");
    }
    for name in each(&crew.agents(), "name") {
        let pending = with_receipt(&log, &name, &["stored", "woken", "read"]);
        let inbox = crew.script(&name).call("get_inbox", json!({ "limit": 1000 }));
        assert_eq!(BTreeSet::from_iter(each(&items(&inbox["messages"]), "id")), pending, "{name}");
    }
}

fn assert_unread_counts(crew: &Crew) {
    let log = crew.log();
    for agent in crew.agents() {
        let unread = with_receipt(&log, &text(&agent["name"]), &["stored", "woken"]);
        assert_eq!(agent["unread"], unread.len(), "{agent}");
    }
}

/// The messages whose receipt for `name` is in one of `states`.
fn with_receipt(log: &[Value], name: &str, states: &[&str]) -> BTreeSet<String> {
    let matches = |it: &Value| it["to"] == name && states.contains(&&*text(&it["state"]));
    let found = log.iter().filter(|message| items(&message["deliveries"]).iter().any(matches));
    found.map(|message| text(&message["id"])).collect()
}

/// Returns the result, or `None` for an error that a random call can legitimately get.
#[track_caller]
fn unless_refused<T>(result: Result<T>) -> Option<T> {
    use Code::*;
    let is_expected =
        |code| [UnknownRecipient, UnknownMessage, TalkToSelf, NameTaken].contains(&code);
    result.inspect_err(|error| assert!(is_expected(error.code), "{error}")).ok()
}

impl History<'_> {
    fn step(&mut self, number: usize) {
        let Self { crew, random, seats, accepted, asked } = self;
        let (owner, to) = (crew.owner(), random.choice(ADDRESSES).unwrap());
        let (name, conversation) = (random.choice(CHOSEN), random.choice(CONVERSATIONS).unwrap());
        if random.usize(..4) >= seats.len() {
            let name = name.filter(|_| random.bool()).map(String::from);
            return seats.extend(unless_refused(crew.join(|join| {
                (join.name, join.seat.conversation) = (name, Some(conversation.into()));
                join.reports_turns = random.u8(..4) > 0;
            })));
        }
        random.shuffle(seats);
        let seat = &seats[0];
        // A body with `\r` cannot be included in a wake.
        let body = format!("{number}{}", if random.u8(..5) == 0 { "\r" } else { "" });
        let recent = random.choice(accepted.iter().rev().take(4).collect::<Vec<_>>());
        let recent = recent.map_or("m0".to_owned(), |(id, _)| id.clone());
        let mut post = |sender: &Actor, op, mut input: Value| {
            (input["body"], input["timeout_s"]) = (json!(body), json!(0));
            let id = text(&unless_refused(sender.try_call(op, input))?["id"]);
            accepted.push((id.clone(), body.clone()));
            Some(id)
        };
        match random.u8(..24) {
            0..=1 => drop(post(seat, "send_message", json!({ "to": to, "wake": random.bool() }))),
            2 => drop(post(seat, "send_message", json!({ "to": to, "reply_to": recent }))),
            3..=4 => drop(post(seat, "talk", json!({ "to": to }))),
            5..=6 => asked.extend(post(&owner, "talk", json!({ "to": to }))),
            7..=8 => drop(post(seat, "reply", json!({ "id": recent }))),
            9 => drop(seat.call("get_inbox", json!({ "limit": random.u8(1..4) }))),
            10 => drop(unless_refused(seat.try_call("get_inbox", json!({ "ack": [recent] })))),
            11..=12 => drop(seat.wake_up()),
            13 => drop(seat.post_wake().filter(|_| random.bool()).map(|wake| {
                let (reason, refused) = ("no luck".into(), random.bool());
                seat.report([SeatEvent::WakeFailed { wake: wake.id, reason, refused }])
            })),
            14..=15 => seat.complete_turn(&body),
            16 => seat.end_turn(random.choice([TurnEnd::Failed, TurnEnd::Interrupted]).unwrap()),
            17 => drop(seat.start_turn(InputSource::Person)),
            18 => drop(seat.report([SeatEvent::Conversation(conversation.into())])),
            19 => drop(unless_refused(seat.try_call("register_agent", json!({ "name": name })))),
            20 => crew.advance(random.i64(0..11 * MINUTE)),
            21 if to == "human" => {}
            21 => drop(unless_refused(owner.try_call("resume", json!({ "name": to })))),
            _ => seats.swap_remove(0).leave(),
        }
    }
}
