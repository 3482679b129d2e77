//! The agents of a fault run. They use only the HTTP API, and record its responses.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{Scope, ScopedJoinHandle};

use crewline_rig::{Relay, eventually};
use fastrand::Rng;
use serde_json::{Value, json};

use super::history::Event;
use crate::support::*;

const READERS: [&str; 2] = ["reader-1", "reader-2"];

type Job = fn(&mut Agent, usize);

const WORKERS: [(&str, Job); 8] = [
    ("sender-1", send),
    ("sender-2", send),
    ("sender-3", send),
    ("asker-1", ask),
    ("asker-2", ask),
    ("claimer-1", claim),
    ("claimer-2", claim),
    ("claimer-3", claim),
];

/// How many seconds an asker waits on a responsive hub before its question counts as hanging.
const ASK_TIMEOUT_SECS: usize = 40;

#[derive(Default)]
pub struct Crew {
    urls: Vec<String>,
    tokens: Vec<(&'static str, String)>,
    history: Mutex<Vec<Event>>,
    jobs_done: [AtomicUsize; WORKERS.len()],
    failed_calls: AtomicUsize,
    is_work_over: AtomicBool,
    is_all_sent: AtomicBool,
}

/// A guard for the running agents. Dropping it lets the workers finish their jobs, and then the
/// readers empty their mailboxes.
pub struct RunGuard<'scope> {
    crew: &'scope Crew,
    workers: Vec<ScopedJoinHandle<'scope, ()>>,
}

impl Drop for RunGuard<'_> {
    fn drop(&mut self) {
        self.crew.is_work_over.store(true, SeqCst);
        let failures = self.workers.drain(..).filter_map(|worker| worker.join().err()).count();
        self.crew.is_all_sent.store(true, SeqCst);
        assert!(failures == 0 || std::thread::panicking(), "a worker failed");
    }
}

impl Crew {
    pub fn new(links: &[Relay], token: impl Fn(&str) -> String) -> Self {
        let urls = links.iter().map(|link| format!("http://127.0.0.1:{}", link.port())).collect();
        let names = WORKERS.iter().map(|worker| worker.0).chain(READERS);
        Self { urls, tokens: names.map(|name| (name, token(name))).collect(), ..Self::default() }
    }

    pub fn start<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        mut random: Rng,
    ) -> RunGuard<'scope> {
        let mut agents = self.tokens.iter().map(|(name, token)| Agent {
            crew: self,
            name,
            token,
            random: random.fork(),
            calls: 0,
        });
        let workers = WORKERS.iter().zip(&self.jobs_done).zip(agents.by_ref());
        let workers = workers.map(|(((_, job), done), mut agent)| {
            scope.spawn(move || {
                while !self.is_work_over.load(SeqCst) {
                    job(&mut agent, done.load(SeqCst));
                    done.fetch_add(1, SeqCst);
                }
            })
        });
        let workers = workers.collect();
        agents.for_each(|agent| drop(scope.spawn(move || read(agent))));
        RunGuard { crew: self, workers }
    }

    /// Waits until each worker has done `jobs` more jobs.
    pub fn wait_for_progress(&self, jobs: usize) {
        let targets = self.jobs_done.each_ref().map(|done| done.load(SeqCst) + jobs);
        let has_reached = |(done, target): (&AtomicUsize, usize)| done.load(SeqCst) >= target;
        eventually("work to go on", || self.jobs_done.iter().zip(targets).all(has_reached));
    }

    pub fn failed_calls(&self) -> usize {
        self.failed_calls.load(SeqCst)
    }

    pub fn into_history(self) -> Vec<Event> {
        self.history.into_inner().unwrap()
    }
}

struct Agent<'a> {
    crew: &'a Crew,
    name: &'a str,
    token: &'a str,
    random: Rng,
    calls: usize,
}

impl Agent<'_> {
    /// Calls the hub as if through a load balancer: an interrupted call is retried on any hub, with
    /// the same idempotency key.
    fn try_call(&mut self, op: &str, mut input: Value) -> Result<Value, Value> {
        self.calls += 1;
        input["key"] = self.calls.to_string().into();
        // Use a separate generator, so that the number of retries does not affect the agent's later
        // choices.
        let mut balancer = self.random.fork();
        eventually("a hub to answer", || {
            match try_post(balancer.choice(&self.crew.urls)?, self.token, op, &input) {
                Some((200, output)) => return Some(Ok(output)),
                Some((503, error)) => assert_error(&error, "database_unreachable"),
                Some((_, error)) => return Some(Err(error)),
                None => {}
            }
            self.crew.failed_calls.fetch_add(1, SeqCst);
            None
        })
    }

    #[track_caller]
    fn call(&mut self, op: &str, input: Value) -> Value {
        self.try_call(op, input).unwrap()
    }

    fn note(&self, event: Event) {
        self.crew.history.lock().unwrap().push(event);
    }
}

fn send(agent: &mut Agent, number: usize) {
    let (to, body) = (agent.random.choice(READERS).unwrap(), format!("{} {number}", agent.name));
    agent.call("send_message", json!({ "to": to, "body": body }));
    agent.note(Event::Accepted { to: to.into(), body });
}

fn ask(agent: &mut Agent, number: usize) {
    let (to, body) = (agent.random.choice(READERS).unwrap(), format!("{} {number}", agent.name));
    let id = agent.call("talk", json!({ "to": to, "body": body, "timeout_s": 0 }))["id"].take();
    agent.note(Event::Accepted { to: to.into(), body: body.clone() });
    agent.note(Event::Asked(body.clone()));
    let mut waits =
        (0..ASK_TIMEOUT_SECS).map(|_| agent.call("talk", json!({ "id": id, "timeout_s": 1 })));
    if let Some(outcome) = waits.find(|outcome| outcome["status"] != "timeout") {
        agent.note(Event::Ended {
            question: body,
            answer: outcome["response"].as_str().map(Into::into),
        });
    }
}

fn claim(agent: &mut Agent, _: usize) {
    let claimed = match agent.try_call("task_claim", json!({})) {
        Ok(claimed) => claimed,
        Err(error) => {
            assert_error(&error, "no_ready_task");
            return drop(agent.call("task_add", json!({ "title": "Work" })));
        }
    };
    let (task, lease) = (text(&claimed["id"]), claimed["lease"].as_i64().unwrap());
    agent.note(Event::Claimed { task: task.clone(), lease });
    agent.call("task_update", json!({ "id": task, "lease": lease, "note": "Under way" }));
    // Most tasks are released unfinished, so that the claimers keep competing for the same few.
    let is_done = agent.random.u8(..3) == 0;
    agent.note(Event::Releasing { task: task.clone(), is_done });
    let status = if is_done { "done" } else { "open" };
    agent.call("task_update", json!({ "id": task, "lease": lease, "status": status }));
}

fn read(mut agent: Agent) {
    let mut ack = Vec::new();
    loop {
        let is_all_sent = agent.crew.is_all_sent.load(SeqCst);
        let inbox =
            agent.call("get_inbox", json!({ "ack": ack, "wait_s": u8::from(!is_all_sent) }));
        for message in items(&inbox["messages"]) {
            let body = text(&message["body"]);
            if message["needs_reply"] == true {
                agent.call("reply", json!({ "id": message["id"], "body": format!("re {body}") }));
            }
            agent.note(Event::Read { by: agent.name.into(), body });
        }
        ack = each(&inbox["messages"], "id");
        if is_all_sent && ack.is_empty() {
            return;
        }
    }
}
