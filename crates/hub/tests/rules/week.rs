//! A seeded simulation of a week of ordinary use. Results must stay correct from the first day to
//! the last.

use std::collections::BTreeMap;

use crewline_protocol::ops::FailureCause;
use fastrand::Rng;

use super::runs::Runner;
use crate::fixture::*;

const HOUR: i64 = 60 * MINUTE;
const PROMPTS_PER_DAY: usize = 96;
const QUESTIONS_PER_PROMPT: usize = 3;

/// One simulated day, in which the person types only in `lead`.
struct Day<'a> {
    crew: &'a Crew,
    random: &'a mut Rng,
    lead: Actor<'a>,
    peer: Actor<'a>,
    worker: Runner<'a>,
    /// The questions that were not answered at once.
    pending: Vec<String>,
    alerts: Vec<String>,
    limits: usize,
}

#[test]
fn simulated_week_stays_correct_and_bounded() {
    let (crew, mut random) = (crew(), Rng::with_seed(7));
    crew.set(Key::RetentionDays, 1);
    let (mut left_open, mut sizes) = (Vec::new(), Vec::new());
    for number in 0..7 {
        let mut day = Day::begin(&crew, &mut random, number);
        for prompt in 0..PROMPTS_PER_DAY {
            day.prompt(prompt);
        }
        let loops = usize::from(number % 3 == 2);
        (0..loops).for_each(|_| day.cause_loop());
        day.catch_up();
        let count = |kind| day.alerts.iter().filter(|it| *it == kind).count();
        assert_eq!((count("loop"), count("blocked")), (loops, day.limits), "day {number}");
        for question in &day.pending {
            assert_eq!(day.lead.outcome(question)["status"], "completed", "day {number}");
        }
        // Nobody ever answers this one.
        left_open.push(day.lead.ask("human", "Shall I go on?"));
        day.end();
        sizes.push(rows_in_each_table(&crew));
    }

    crew.advance(3 * DAY);
    let overview = crew.owner().call("get_overview", json!({ "team": "api" }));
    assert_eq!(overview["waits"], json!([]), "every question has ended");
    assert_eq!(crew.reason(left_open.last().unwrap()), "unanswered");
    // Days 3 and 6 differ only in their random choices.
    for (table, rows) in &sizes[6] {
        let earlier = sizes[3][table];
        assert!(*rows <= earlier + earlier / 20 + 2, "{table} grew from {earlier} to {rows}");
    }
}

impl<'a> Day<'a> {
    fn begin(crew: &'a Crew, random: &'a mut Rng, number: usize) -> Self {
        let lead = crew.window(&format!("lead-{number}"));
        let peer = crew.window(&format!("peer-{number}"));
        let (worker, (pending, alerts, limits)) =
            (Runner::open(crew, "worker"), Default::default());
        Self { crew, random, lead, peer, worker, pending, alerts, limits }
    }

    fn prompt(&mut self, number: usize) {
        self.lead.start_turn(InputSource::Person);
        for _ in 0..QUESTIONS_PER_PROMPT {
            if self.random.u8(..4) == 0 { self.ask_the_worker() } else { self.ask_the_peer() }
        }
        self.lead.inbox();
        self.lead.complete_turn("Done.");
        match number % 24 {
            5 => self.hit_usage_limit(),
            11 => {
                self.catch_up();
                self.peer.leave();
                let question = self.lead.ask("claude-2", "Are you there?");
                assert_eq!(self.lead.outcome(&question)["status"], "gone");
                self.peer = self.crew.window(&format!("peer-{}", self.random.u32(..)));
                self.pending.push(question);
                self.catch_up();
            }
            17 => {
                // The clock jumps forward or back, and is corrected later.
                let jump = self.random.i64(-6 * HOUR..6 * HOUR);
                self.advance(jump);
                self.ask_the_peer();
                self.advance(-jump);
            }
            23 => {
                let question = self.crew.owner().ask("claude", "How is it going?");
                self.lead.wake_up().unwrap();
                self.lead.complete_turn("Well.");
                assert_eq!(self.crew.owner().outcome(&question)["response"], "Well.");
            }
            _ => {}
        }
        self.advance(2 * MINUTE);
    }

    fn ask_the_peer(&mut self) {
        let question = self.lead.ask("claude-2", "Is this right?");
        if self.crew.agent("claude-2")["cause"].is_string() {
            assert_eq!(self.lead.outcome(&question)["cause"], "usage_limit");
            assert!(self.peer.claim().is_none());
            return self.pending.push(question);
        }
        self.answer_everything();
        assert_eq!(self.lead.outcome(&question)["response"], "Yes.");
    }

    fn answer_everything(&self) {
        let Some(Wake { content: WakeContent::Mail(mail), .. }) = self.peer.wake_up() else {
            panic!("no mail woke it: {:?}", self.crew.agents())
        };
        // One question is answered by the turn's last message.
        for question in mail.iter().filter(|it| it.needs_reply && mail.len() > 1) {
            self.peer.reply(&question.id.to_string(), "Yes.");
        }
        self.peer.complete_turn("Yes.");
    }

    fn ask_the_worker(&self) {
        let question = self.lead.ask("worker", "Run the tests.");
        self.worker.end(&self.worker.take(), "completed");
        assert_eq!(self.lead.outcome(&question)["status"], "completed");
    }

    fn hit_usage_limit(&mut self) {
        self.pending.push(self.lead.ask("claude-2", "One more."));
        self.peer.wake_up().unwrap();
        self.peer.fail_turn(FailureCause::UsageLimit, Some(self.random.i64(MINUTE..8 * MINUTE)));
        self.limits += 1;
        self.alerts.extend(each(&self.crew.alerts(), "kind"));
    }

    fn cause_loop(&mut self) {
        let windows = [(&self.lead, "claude-2"), (&self.peer, "claude")];
        let thank = |(window, other): &(&Actor, &str)| {
            window.send(other, "Thanks!");
            window.complete_turn("");
        };
        thank(&windows[0]);
        let woken = std::iter::from_fn(|| windows.iter().find(|it| it.0.wake_up().is_some()));
        assert!(woken.map(thank).take(200).count() <= 100, "the loop was not stopped");
        self.alerts.extend(each(&self.crew.alerts(), "kind"));
        self.crew.owner().call("resume", json!({ "name": "all" }));
    }

    /// Has everyone read what is waiting, and asks nothing new.
    fn catch_up(&mut self) {
        for window in [&self.lead, &self.peer] {
            window.start_turn(InputSource::Other);
            for question in window.inbox().iter().filter(|it| it["needs_reply"] == true) {
                window.reply(&text(&question["id"]), "Yes.");
            }
            window.complete_turn("");
        }
        self.alerts.extend(each(&self.crew.alerts(), "kind"));
    }

    /// Advances the clock and polls for a turn, as a live runner does.
    fn advance(&self, millis: i64) {
        self.crew.advance(millis);
        assert!(self.worker.take().is_null());
    }

    fn end(self) {
        let owner = self.crew.owner();
        owner.call("get_inbox", json!({ "ack": each(&owner.inbox(), "id") }));
        self.crew.alerts();
        [&self.lead, &self.peer].into_iter().for_each(Actor::leave);
        self.worker.0.call("close_run", json!({}));
        self.crew.advance(DAY - PROMPTS_PER_DAY as i64 * 2 * MINUTE);
    }
}

fn rows_in_each_table(crew: &Crew) -> BTreeMap<String, i64> {
    let (file, database) = (tempfile::NamedTempFile::new().unwrap(), crew.backing.database());
    crew.runtime.block_on(crewline_hub::export(&database, file.path())).unwrap();
    let copy = rusqlite::Connection::open(file.path()).unwrap();
    let mut tables = copy
        .prepare("SELECT name FROM pragma_table_list WHERE type = 'table' AND schema = 'main'")
        .unwrap();
    let names = tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(|it| it.unwrap());
    let count = |name: String| {
        let rows = copy.query_row(&format!("SELECT count(*) FROM {name}"), [], |row| row.get(0));
        (name, rows.unwrap())
    };
    names.map(count).collect()
}
