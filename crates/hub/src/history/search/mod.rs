//! Searching a team's message history.
//!
//! The index only finds candidates, and each body is then checked. The newest mail, which upkeep
//! has not yet indexed, is read directly, so a search writes nothing and is never out of date.

pub mod index;
mod text;

use std::collections::BTreeSet;

use crewline_protocol::ops::{Found, Match, SearchLog};
use crewline_protocol::{AgentId, Result, limits};

use self::text::Terms;
use super::log;
use crate::call::caller::Caller;
use crate::call::context::Cx;
use crate::store::clock::timestamp;
use crate::store::{Direction, Gram, LogQuery, StoredMessage, Team, Tx};

const DEFAULT_LIMIT: u32 = 20;
/// How many messages are fetched at a time.
const BATCH_SIZE: i64 = 200;
/// How many messages are sampled to find the grams that nearly every message has.
const SAMPLE_SIZE: i64 = 20;

pub async fn search_log(cx: Cx, input: SearchLog) -> Result<Found> {
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT).min(limits::RESULT_MESSAGES) as usize;
    let (terms, team) = (Terms::parse(&input.text)?, cx.team().await?);
    cx.read(move |work, caller| {
        let agent = log::about(work, caller, &team, input.agent.as_deref())?;
        let before =
            input.before.map(|id| log::find_in_history(work, caller, &team, &id)).transpose()?;
        let search =
            Search { tx: work, caller, team, agent, terms, wanted: limit + 1, found: Vec::new() };
        let mut messages = search.run(before.as_ref())?;
        let more = messages.len() > limit;
        messages.truncate(limit);
        Ok(Found { messages, more })
    })
    .await
}

struct Search<'a> {
    tx: &'a Tx<'a>,
    caller: &'a Caller<'a>,
    team: Team,
    agent: Option<AgentId>,
    terms: Terms,
    wanted: usize,
    found: Vec<Match>,
}

impl Search<'_> {
    fn run(mut self, before: Option<&StoredMessage>) -> Result<Vec<Match>> {
        let (tx, team, grams) = (self.tx, self.team.id, self.terms.grams());
        let indexed = if grams.is_empty() { 0 } else { tx.index_seq(team)? };
        let mut query = LogQuery {
            agent: self.agent,
            after_seq: indexed,
            before_seq: before.and_then(|it| it.seq_in(team)).unwrap_or(i64::MAX),
            ..LogQuery::new(team, Direction::NewestFirst, BATCH_SIZE)
        };
        let limit = query.before_seq.min(indexed + 1);
        while self.wants_more() {
            let messages = tx.log(&query)?;
            let Some(oldest) = messages.last().and_then(|it| it.seq_in(team)) else { break };
            messages.iter().try_for_each(|message| self.consider(message))?;
            query.before_seq = oldest;
        }

        let mut before = before.cloned();
        while self.wants_more() && indexed > 0 {
            let at = before.as_ref().and_then(|it| it.seq_in(team)).unwrap_or(limit);
            let candidates =
                tx.messages_with_grams(team, &self.selective_grams(&grams, at)?, before.as_ref())?;
            let Some(&oldest) = candidates.last() else { break };
            for id in candidates {
                if !self.wants_more() {
                    break;
                }
                // Check the body first, so that most non-matches cost one read instead of three.
                if self.agent.is_none() && self.terms.find(&tx.body(id)?).is_none() {
                    continue;
                }
                let message = &tx.message(id)?;
                // Indexing for another team may have added a message that was just read directly.
                if message.seq_in(team).is_some_and(|seq| seq < limit) && self.is_about(message)? {
                    self.consider(message)?;
                }
            }
            before = Some(tx.message(oldest)?);
        }
        Ok(self.found)
    }

    /// Returns the `grams` that rule out some of the mail just before `seq`, or else the first
    /// gram.
    ///
    /// To reach an old match, the index reads each gram's whole list, and the longest lists rule
    /// out the least.
    fn selective_grams(&self, grams: &[Gram], seq: i64) -> Result<Vec<Gram>> {
        let query = LogQuery::new(self.team.id, Direction::NewestFirst, SAMPLE_SIZE);
        let mut selective_grams = BTreeSet::new();
        for message in self.tx.log(&LogQuery { before_seq: seq, ..query })? {
            let held = text::grams(&self.tx.body_start(message.id)?);
            selective_grams.extend(grams.iter().filter(|gram| held.binary_search(gram).is_err()));
        }
        Ok(if selective_grams.is_empty() {
            grams[..1].to_vec()
        } else {
            selective_grams.into_iter().collect()
        })
    }

    fn wants_more(&self) -> bool {
        self.found.len() < self.wanted
    }

    fn is_about(&self, message: &StoredMessage) -> Result<bool> {
        let Some(agent) = self.agent else { return Ok(true) };
        Ok(message.sender_id == agent || self.tx.delivery(message.id, agent)?.is_some())
    }

    fn consider(&mut self, message: &StoredMessage) -> Result<()> {
        if self.wants_more()
            && self.caller.may_read(self.tx, &self.team, message)?
            && let Some((excerpt, highlights)) = self.terms.find(&self.tx.body(message.id)?)
        {
            let reader = self.caller.reader().within(self.team.id);
            self.found.push(Match {
                id: message.id,
                from: reader.address(self.tx, message.team_id, message.sender_id)?,
                to: log::addressee(self.tx, &self.team, message)?,
                sent_at: timestamp(message.sent_at),
                thread: message.thread_id,
                excerpt,
                highlights,
                foreign: reader.is_foreign(self.tx, message)?,
            });
        }
        Ok(())
    }
}
