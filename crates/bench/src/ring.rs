//! Agents that stand in a ring, each sending to the next, with one send in flight.
//!
//! One thread drives every connection, since a thread for each would take the daemon's cores.

use std::ops::Range;

use crewline_rig::Connection;
use serde_json::json;

use crate::crewline::{Daemon, messages};
use crate::{Result, timing};

pub struct Ring {
    agents: Vec<Connection>,
    /// The number of teams. Agents whose indexes differ by this are in the same team.
    teams: usize,
    /// The number of messages that each agent has sent.
    sent: usize,
    collected: usize,
}

impl Ring {
    pub const DEFAULT_SIZE: usize = 64;

    pub fn on(daemon: &Daemon, size: usize) -> Result<Self> {
        Self::new(size, 1, |_, name| daemon.connect(name))
    }

    pub fn new(
        size: usize,
        teams: usize,
        connect: impl Fn(usize, &str) -> Result<Connection>,
    ) -> Result<Self> {
        let agents = (0..size).map(|index| connect(index, &name(index))).collect::<Result<_>>()?;
        Ok(Self { agents, teams, sent: 0, collected: 0 })
    }

    pub fn reconnect(&mut self, daemon: &Daemon) -> Result<()> {
        self.agents = Self::on(daemon, self.agents.len())?.agents;
        Ok(())
    }

    /// Each agent sends `count` more, with keys.
    pub fn send(&mut self, count: usize) -> Result<()> {
        let (numbers, size) = (self.sent..self.sent + count, self.agents.len());
        for number in numbers.clone() {
            let (body, key) = (timing::body(number), format!("{number:016}"));
            for (index, agent) in self.agents.iter_mut().enumerate() {
                if number > numbers.start {
                    agent.read()?;
                }
                let to = name((index + self.teams) % size);
                agent.begin("send_message", &json!({"to": to, "body": body, "key": key}))?;
            }
        }
        self.sent = numbers.end;
        Ok(self.agents.iter_mut().try_for_each(|agent| agent.read().map(drop))?)
    }

    /// Checks that each message came once and in order, and empties the mailboxes.
    pub fn collect(&mut self) -> Result<()> {
        let size = self.agents.len();
        for (index, agent) in self.agents.iter_mut().enumerate() {
            collect(agent, &name((index + size - self.teams) % size), self.collected..self.sent)?;
        }
        self.collected = self.sent;
        Ok(())
    }

    /// Sends and collects messages until at least `total` have been sent in all.
    pub fn fill(&mut self, total: usize) -> Result<()> {
        while self.sent * self.agents.len() < total {
            self.send((total.div_ceil(self.agents.len()) - self.sent).min(200))?;
            self.collect()?;
        }
        Ok(())
    }
}

fn name(index: usize) -> String {
    format!("agent-{index}")
}

fn collect(agent: &mut Connection, from: &str, numbers: Range<usize>) -> Result<()> {
    let inbox = agent.call("get_inbox", &json!({"limit": numbers.len() + 1}))?;
    let arrived = messages(&inbox).iter().map(|it| json!([it["from"], it["body"]]));
    if !arrived.eq(numbers.map(|number| json!([from, timing::body(number)]))) {
        return Err(format!("the messages from {from} did not arrive as sent\n{inbox}").into());
    }
    let ack: Vec<_> = messages(&inbox).iter().map(|message| &message["id"]).collect();
    Ok(agent.call("get_inbox", &json!({"ack": ack})).map(drop)?)
}
