//! The events that the agents of a fault run observed, and the checker for them.
//!
//! A message is identified by its body: the sender's name and a sequence number. An answer's body
//! is `re` followed by the question's body.

use std::collections::{BTreeMap, BTreeSet};

/// Something that an agent observed.
///
/// Events are recorded after the hub responds, except `Releasing`, which is recorded before the
/// call. So two leases that overlap in the history really did overlap.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Accepted {
        to: String,
        body: String,
    },
    /// A message was read. It is acknowledged on the next fetch, so it must not be delivered again.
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
    Releasing {
        task: String,
        is_done: bool,
    },
    /// A message is in the team's history at the end of the run.
    Recorded(String),
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    Lost(String),
    Duplicated(String),
    OutOfOrder(String),
    /// A message was read by an agent that it was not sent to.
    Misdelivered(String),
    Hanging(String),
    /// A question ended without the expected answer. The readers answer every question, so any
    /// other outcome is a violation.
    WrongAnswer(String),
    HeldTwice(String),
}

pub fn violations(history: &[Event]) -> Vec<Violation> {
    [check_mail, check_questions, check_tasks]
        .into_iter()
        .flat_map(|check| check(history))
        .collect()
}

fn check_mail(history: &[Event]) -> Vec<Violation> {
    let (mut found, mut accepted, mut latest) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    let (mut read, mut recorded) = (BTreeSet::new(), BTreeSet::new());
    for event in history {
        match event {
            Event::Accepted { to, body } => drop(accepted.insert((to, body))),
            Event::Recorded(body) if !recorded.insert(body) => {
                found.push(Violation::Duplicated(body.clone()))
            }
            Event::Read { by, body } if !read.insert((by, body)) => {
                found.push(Violation::Duplicated(body.clone()))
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
    found.extend(
        read.difference(&accepted).map(|(_, body)| Violation::Misdelivered(body.to_string())),
    );
    found
}

fn check_questions(history: &[Event]) -> Vec<Violation> {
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

fn check_tasks(history: &[Event]) -> Vec<Violation> {
    // A finished task stays in `taken`.
    let (mut found, mut taken, mut leases) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for event in history {
        match event {
            Event::Claimed { task, lease } => {
                // A skipped lease number means that the hub granted a lease that no agent was told
                // about.
                let is_next = leases.insert(task, *lease).unwrap_or(0) + 1 == *lease;
                if !(taken.insert(task) && is_next) {
                    found.push(Violation::HeldTwice(task.clone()));
                }
            }
            Event::Releasing { task, is_done: false } => drop(taken.remove(task)),
            _ => {}
        }
    }
    found
}

#[test]
fn checker_finds_each_kind_of_violation() {
    use {Event::*, Violation::*};
    let [first, second, task] = ["ann 0", "ann 1", "t1"].map(|it| move || it.to_owned());
    let read = |by: &str, body| Read { by: by.into(), body };
    let valid = vec![
        Accepted { to: "bob".into(), body: first() },
        Accepted { to: "bob".into(), body: second() },
        read("bob", first()),
        read("bob", second()),
        Asked(second()),
        Ended { question: second(), answer: Some("re ann 1".into()) },
        Claimed { task: task(), lease: 1 },
        Releasing { task: task(), is_done: false },
        Claimed { task: task(), lease: 2 },
        Recorded(first()),
        Recorded(second()),
    ];
    assert_eq!(violations(&valid), []);
    // Each case replaces the event at `index` with `events`.
    for (index, events, expected) in [
        (2, vec![], Lost(first())),
        (9, vec![], Lost(first())),
        (2, vec![read("bob", first()); 2], Duplicated(first())),
        (9, vec![Recorded(first()); 2], Duplicated(first())),
        (2, vec![read("bob", second()), read("bob", first())], OutOfOrder(first())),
        (2, vec![read("bob", first()), read("cat", first())], Misdelivered(first())),
        (5, vec![], Hanging(second())),
        (5, vec![Ended { question: second(), answer: None }], WrongAnswer(second())),
        (7, vec![], HeldTwice(task())),
        (7, vec![Releasing { task: task(), is_done: true }], HeldTwice(task())),
        (8, vec![Claimed { task: task(), lease: 3 }], HeldTwice(task())),
    ] {
        let mut history = valid.clone();
        history.splice(index..=index, events);
        assert_eq!(violations(&history).first(), Some(&expected));
    }
}
