//! Counting the usage of windows, from their transcripts.
//!
//! A conversation is counted a while after a turn, and whenever somebody asks for the usage. Reading
//! it can mean starting its client, which is too slow for every turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::ops::{ReportWindowUsage, WindowUsage};
use crewline_protocol::{Acting, AgentId, Result, Who};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::Activity;
use super::conversations::{Conversation, Key};
use super::rows::Rows;
use crate::client::transcript::{Item, RequestUsage};
use crate::util::{lock, slow};

const COUNT_DELAY: Duration = Duration::from_secs(60);
/// A window is sometimes noticed only just after its first request.
const JOIN_DELAY_MS: i64 = 5000;

/// How far a conversation's usage has been counted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The agent whose window has had a turn since the last count.
    owed_by: Option<AgentId>,
    /// Requests up to this time are counted, or are not a window's. It is 0 before any window.
    counted_until_ms: i64,
    last_request: Option<String>,
    last_turn: Option<String>,
    /// Since when a runner has had the conversation. It counts its own turns.
    headless_since_ms: Option<i64>,
    /// Counts that the hub has not confirmed. They are saved first, so that none is lost or doubled.
    unsent: Vec<WindowUsage>,
}

impl Progress {
    pub(super) fn leave_to_runner(&mut self, since_ms: i64) {
        self.headless_since_ms.get_or_insert(since_ms);
    }

    pub(super) fn is_owed(&self) -> bool {
        self.owed_by.is_some()
    }

    pub(super) fn is_headless(&self) -> bool {
        self.headless_since_ms.is_some()
    }

    /// Notes that a window shows the conversation, and that `agent`, if given, has a turn in it.
    pub(super) fn open_in_window(&mut self, at_ms: i64, agent: Option<AgentId>) {
        if self.headless_since_ms.take().is_some() {
            self.counted_until_ms = at_ms;
        } else if self.counted_until_ms == 0 {
            self.counted_until_ms = at_ms - JOIN_DELAY_MS;
        }
        self.owed_by = agent.or(self.owed_by);
    }

    /// Adds the requests since the last count to `unsent`, summed by turn and model.
    fn count(&mut self, rows: &mut Rows) -> Result<()> {
        // Newest first. Each turn's list is closed by the input that started it.
        let (mut turns, mut newest) = (vec![Vec::new()], None);
        let mut seen = None;
        while let Some((row, _)) = rows.previous()? {
            let Some(at) = row.at else { continue };
            let is_input = |item: &Item| matches!(item, Item::Input(text) | Item::Wake(text) | Item::FromPeer(text) if !text.is_empty());
            let has_usage = row.request.is_some();
            if let Some(request) = row.request {
                if at.as_millisecond() <= self.counted_until_ms
                    || self.last_request.as_ref() == Some(&request.id)
                {
                    break;
                }
                let is_a_windows =
                    self.headless_since_ms.is_none_or(|since| at.as_millisecond() < since);
                if seen.replace(request.id.clone()).as_ref() != Some(&request.id) && is_a_windows {
                    newest.get_or_insert((at, request.id.clone()));
                    turns
                        .last_mut()
                        .into_iter()
                        .zip([(at, request)])
                        .for_each(|(turn, it)| turn.push(it));
                }
            }
            if !has_usage && row.items.iter().any(is_input) {
                turns.push(Vec::new());
            }
        }
        for (index, requests) in turns.iter().rev().enumerate() {
            let Some((_, first)) = requests.last() else { continue };
            // The oldest list had no input, so it continues the turn that was counted last.
            let turn = self.last_turn.clone().filter(|_| index == 0).unwrap_or(first.id.clone());
            self.unsent.extend(sums_by_model(&turn, requests));
            self.last_turn = Some(turn);
        }
        if let Some((at, id)) = newest {
            (self.counted_until_ms, self.last_request) = (at.as_millisecond(), Some(id));
        }
        Ok(())
    }
}

fn sums_by_model(turn: &str, requests: &[(jiff::Timestamp, RequestUsage)]) -> Vec<WindowUsage> {
    let mut sums = BTreeMap::new();
    for (at, request) in requests {
        let sum = sums.entry(&request.model).or_insert_with(|| WindowUsage {
            event_id: request.id.clone(),
            turn: turn.to_owned(),
            at: *at,
            model: request.model.clone(),
            input_tokens: 0,
            output_tokens: 0,
            cached_tokens: 0,
            cost_usd: None,
        });
        sum.input_tokens = sum.input_tokens.saturating_add(request.input);
        sum.output_tokens = sum.output_tokens.saturating_add(request.output);
        sum.cached_tokens = sum.cached_tokens.saturating_add(request.cached);
        sum.cost_usd =
            sum.cost_usd.into_iter().chain(request.cost).reduce(|one, other| one + other);
    }
    sums.into_values().collect()
}

/// The conversations that are due a count.
#[derive(Default)]
pub(super) struct Counter {
    due: Mutex<BTreeSet<Key>>,
    added: Notify,
    counting: tokio::sync::Mutex<()>,
}

impl Counter {
    pub fn add(&self, key: Key) {
        lock(&self.due).insert(key);
        self.added.notify_one();
    }
}

impl Activity {
    pub(super) async fn keep_counting(self: &Arc<Self>) {
        loop {
            self.counter.added.notified().await;
            tokio::time::sleep(COUNT_DELAY).await;
            self.count_due(true).await;
        }
    }

    /// Counts what windows have used, before the usage is shown.
    pub async fn count_usage(self: &Arc<Self>) {
        self.count_due(false).await;
    }

    /// A client can write a turn's last row late, so a conversation stays due until a count that
    /// `is_final`.
    async fn count_due(self: &Arc<Self>, is_final: bool) {
        let due = lock(&self.counter.due).clone();
        for key in due {
            if is_final {
                lock(&self.counter.due).remove(&key);
            }
            let (activity, counted) = (self.clone(), key.clone());
            let counting = async move { activity.count(&counted, is_final).await };
            if let Err(error) =
                slow::off_thread(slow::step("counting the usage of windows", counting)).await
            {
                tracing::warn!(%error, "a window's usage was not counted");
                if error.is_outage() {
                    self.counter.add(key);
                }
            }
        }
    }

    pub(super) async fn count(&self, key: &Key, is_final: bool) -> Result<()> {
        let _counting = self.counter.counting.lock().await;
        let Some(conversation) = Conversation::load(&self.home, key)? else { return Ok(()) };
        let Some(agent) = conversation.usage.owed_by else { return Ok(()) };
        let mut counted = conversation.usage.clone();
        if let Some(mut rows) = Rows::open(&conversation, None).await? {
            counted.count(&mut rows)?;
        }
        let conversation = conversation.save(&self.home, |stored| {
            *stored = Progress { headless_since_ms: stored.headless_since_ms, ..counted };
        })?;
        let counts = conversation.usage.unsent.clone();
        if !counts.is_empty() {
            let report = ReportWindowUsage { agent, conversation: key.1.clone(), counts };
            self.hub.ask_as(Acting::new(Who::Owner), report).await?;
        }
        let is_settled = is_final && !lock(&self.counter.due).contains(key);
        let sent = |usage: &mut Progress| {
            usage.unsent.clear();
            usage.owed_by.take_if(|_| is_settled);
        };
        conversation.save(&self.home, sent).map(drop)
    }
}
