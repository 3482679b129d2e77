//! A scripted model on loopback, with one scripting API for every client's wire format.

mod anthropic;
mod chat;
mod generate;
mod outage;
mod request;
mod responses;
mod server;
mod step;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

pub use outage::Outage;
pub use request::Request;
pub use step::{
    Gate, Step, background_shell, computed, fail, native, needs_approval, say, shell, tool,
};

use crate::client::Client;
use crate::{eventually, lock};

/// Answers a client from a script and records what it was asked. Clones share both.
///
/// Side requests, such as those for a title or a summary, are answered but are neither scripted nor
/// recorded.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    client: Client,
    address: SocketAddr,
    /// A folder in the world for files that a reply needs.
    scratch: PathBuf,
    stopped: AtomicBool,
    script: Mutex<Script>,
    /// The current outage, and the conversations that began before it.
    outage: Mutex<Option<(Outage, Vec<String>)>>,
    requests: Mutex<Vec<Request>>,
}

#[derive(Default)]
struct Script {
    rules: Vec<(String, Vec<Step>)>,
    queues: HashMap<String, VecDeque<Step>>,
}

impl Model {
    /// Whenever [`Request::fresh`] contains `needle`, that conversation's queue becomes `steps`.
    ///
    /// Each request takes one step from its queue, or is told "ok". If several rules match, the one
    /// added last wins. A failed or abandoned request leaves no output, so its text is still fresh
    /// in the next one and matches again.
    pub fn when(&self, needle: impl Into<String>, steps: impl IntoIterator<Item = Step>) {
        let rule = (needle.into(), steps.into_iter().collect());
        lock(&self.0.script).rules.push(rule);
    }

    /// Refuses requests, including side requests, until the outage is set to `None`.
    pub fn set_outage(&self, outage: Option<Outage>) {
        let begun = self.requests().into_iter().map(|request| request.conversation).collect();
        *lock(&self.0.outage) = outage.map(|outage| (outage, begun));
    }

    pub fn requests(&self) -> Vec<Request> {
        lock(&self.0.requests).clone()
    }

    pub fn count(&self) -> usize {
        lock(&self.0.requests).len()
    }

    /// The first request, past or future, whose fresh part contains `needle`.
    #[track_caller]
    pub fn wait_for(&self, needle: &str) -> Request {
        eventually(&format!("a model request with {needle:?}"), || self.find(0, needle))
    }

    pub(crate) fn find(&self, skip: usize, needle: &str) -> Option<Request> {
        lock(&self.0.requests).iter().skip(skip).find(|it| it.fresh.contains(needle)).cloned()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.address)
    }

    /// One line for each of the latest requests.
    pub(crate) fn digest(&self) -> String {
        let requests = lock(&self.0.requests);
        let latest = requests.iter().enumerate().skip(requests.len().saturating_sub(30));
        latest.map(|(index, request)| format!("{index:>3} {request:?}\n")).collect()
    }

    fn next_step(&self, request: &Request) -> Step {
        let Script { rules, queues } = &mut *lock(&self.0.script);
        let queue = queues.entry(request.conversation.clone()).or_default();
        if let Some((_, steps)) = rules.iter().rfind(|(needle, _)| request.fresh.contains(needle)) {
            *queue = steps.iter().cloned().collect();
        }
        lock(&self.0.requests).push(request.clone());
        queue.pop_front().unwrap_or_else(|| say("ok"))
    }
}
