//! What the agents of a fault run saw, and the checker of that.
//!
//! A message is known by its body, which is its sender and that sender's count. An answer is `re` and
//! its question.

use std::collections::{BTreeMap, BTreeSet};

/// Each is noted after the hub's answer, but for `LettingGo`, which is noted before the call. So two
/// holds that overlap here did overlap.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Accepted {
        to: String,
        body: String,
    },
    /// It is acknowledged before the next fetch, and so must not come again.
    Read {
        by: String,
        body: String,
    },
    Asked(String),
    Ended {
        question: String,
        answer: Option<String>,
    },
    Claimed {
        task: String,
        lease: i64,
    },
    LettingGo {
        task: String,
        is_done: bool,
    },
    /// It is in the team's record at the end.
    Recorded(String),
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    Lost(String),
    Doubled(String),
    OutOfOrder(String),
    /// It was read by an agent that it was not sent to.
    Astray(String),
    Hanging(String),
    /// Every question is answered, so any other ending is as wrong.
    WrongAnswer(String),
    HeldTwice(String),
}

pub fn violations(history: &[Event]) -> Vec<Violation> {
    [of_mail, of_questions, of_tasks].into_iter().flat_map(|check| check(history)).collect()
}

fn of_mail(history: &[Event]) -> Vec<Violation> {
    let (mut found, mut accepted, mut latest) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    let (mut read, mut recorded) = (BTreeSet::new(), BTreeSet::new());
    for event in history {
        match event {
            Event::Accepted { to, body } => drop(accepted.insert((to, body))),
            Event::Recorded(body) if !recorded.insert(body) => {
                found.push(Violation::Doubled(body.clone()))
            }
            Event::Read { by, body } if !read.insert((by, body)) => {
                found.push(Violation::Doubled(body.clone()))
            }
            Event::Read { by, body } => {
                let (sender, number) = body.split_once(' ').unwrap();
                let number: usize = number.parse().unwrap();
                if latest.insert((by, sender), number) > Some(number) {
                    found.push(Violation::OutOfOrder(body.clone()));
                }
            }
            _ => {}
        }
    }
    let lost = accepted.iter().filter(|it| !read.contains(*it) || !recorded.contains(it.1));
    found.extend(lost.map(|(_, body)| Violation::Lost(body.to_string())));
    found.extend(read.difference(&accepted).map(|(_, body)| Violation::Astray(body.to_string())));
    found
}

fn of_questions(history: &[Event]) -> Vec<Violation> {
    let (mut found, mut open) = (Vec::new(), BTreeSet::new());
    for event in history {
        match event {
            Event::Asked(question) => drop(open.insert(question)),
            Event::Ended { question, answer } => {
                open.remove(question);
                if *answer != Some(format!("re {question}")) {
                    found.push(Violation::WrongAnswer(question.clone()));
                }
            }
            _ => {}
        }
    }
    found.extend(open.into_iter().cloned().map(Violation::Hanging));
    found
}

fn of_tasks(history: &[Event]) -> Vec<Violation> {
    // One that is done stays taken.
    let (mut found, mut taken, mut leases) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for event in history {
        match event {
            Event::Claimed { task, lease } => {
                // A number that is passed over is a hold that nobody was told of.
                let is_next = leases.insert(task, *lease).unwrap_or(0) + 1 == *lease;
                if !(taken.insert(task) && is_next) {
                    found.push(Violation::HeldTwice(task.clone()));
                }
            }
            Event::LettingGo { task, is_done: false } => drop(taken.remove(task)),
            _ => {}
        }
    }
    found
}

#[test]
fn the_checker_finds_each_kind_of_violation() {
    use {Event::*, Violation::*};
    let [first, second, task] = ["ann 0", "ann 1", "t1"].map(|it| move || it.to_owned());
    let read = |by: &str, body| Read { by: by.into(), body };
    let sound = vec![
        Accepted { to: "bob".into(), body: first() },
        Accepted { to: "bob".into(), body: second() },
        read("bob", first()),
        read("bob", second()),
        Asked(second()),
        Ended { question: second(), answer: Some("re ann 1".into()) },
        Claimed { task: task(), lease: 1 },
        LettingGo { task: task(), is_done: false },
        Claimed { task: task(), lease: 2 },
        Recorded(first()),
        Recorded(second()),
    ];
    assert_eq!(violations(&sound), []);
    // The event at an index gives way to these.
    for (index, events, expected) in [
        (2, vec![], Lost(first())),
        (9, vec![], Lost(first())),
        (2, vec![read("bob", first()); 2], Doubled(first())),
        (9, vec![Recorded(first()); 2], Doubled(first())),
        (2, vec![read("bob", second()), read("bob", first())], OutOfOrder(first())),
        (2, vec![read("bob", first()), read("cat", first())], Astray(first())),
        (5, vec![], Hanging(second())),
        (5, vec![Ended { question: second(), answer: None }], WrongAnswer(second())),
        (7, vec![], HeldTwice(task())),
        (7, vec![LettingGo { task: task(), is_done: true }], HeldTwice(task())),
        (8, vec![Claimed { task: task(), lease: 3 }], HeldTwice(task())),
    ] {
        let mut history = sound.clone();
        history.splice(index..=index, events);
        assert_eq!(violations(&history).first(), Some(&expected));
    }
}
