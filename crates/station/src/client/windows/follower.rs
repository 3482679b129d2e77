//! Following the transcript of a window's conversation, for the events that fire no hook.

use serde_json::Value;

use super::hooks::HookEvent;
use crate::client::transcript::Tail;
use crate::sys::files::last_json_rows;
use crate::sys::process::{Process, Vars};

pub struct FollowRules {
    /// Finds a conversation's file, given the window's variables.
    pub find: fn(&Vars, &str) -> Option<std::path::PathBuf>,
    pub event_in: fn(&Value) -> Option<HookEvent>,
    /// Whether a transcript's last rows show that no turn is running.
    pub is_at_rest: fn(&[Value]) -> bool,
}

pub(super) struct Follower {
    pub conversation: String,
    tail: Option<Tail>,
}

impl Follower {
    /// Starts at the end of what the conversation has so far.
    pub fn start(rules: &FollowRules, process: Process, conversation: String) -> Self {
        let tail = (rules.find)(&process.vars(), &conversation).map(Tail::from_end);
        Self { conversation, tail }
    }

    pub fn is_at_rest(&self, rules: &FollowRules) -> bool {
        self.tail.as_ref().is_some_and(|tail| (rules.is_at_rest)(&last_json_rows(&tail.path)))
    }

    /// Returns the new events. A conversation has no file before its first prompt, and the file is
    /// looked for only if `is_active`.
    pub fn read(
        &mut self,
        rules: &FollowRules,
        process: Process,
        is_active: bool,
    ) -> Vec<HookEvent> {
        if self.tail.is_none() && is_active {
            self.tail = (rules.find)(&process.vars(), &self.conversation).map(Tail::from_start);
        }
        self.tail.iter_mut().flat_map(Tail::read).filter_map(|row| (rules.event_in)(&row)).collect()
    }
}
