//! One Claude Code process: following its turns, and waking it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{InputSource, Joined, Presence, Reported, SeatEvent, TurnEnd};
use crewline_protocol::{Result, Route, Wake, limits};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;

use super::hook::{self, Input};
use super::session_file::{self, SessionFile};
use super::turns::ClaudeTurns;
use crate::client::SeatedWindow;
use crate::client::UNTRACKED;
use crate::client::windows::bridges::Bridges;
use crate::home::signs::Sign;
use crate::link::wire::{Failure, Post};
use crate::seats::courier::Carrier;
use crate::seats::frame;
use crate::seats::seat::{self, Seat};
use crate::sys::process::Process;
use crate::util::{lock, now_ms};

/// How long a prompt's hook waits for the previous turn's `StopFailure` hook, which it may have
/// overtaken. After Esc no such hook comes, and the user waits this long.
const LATE_HOOK_TIMEOUT: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaudeLocator {
    pub process: Process,
    pub tracker: bool,
    pub config_dir: Option<PathBuf>,
}

impl ClaudeLocator {
    pub fn session_file(&self) -> Option<SessionFile> {
        session_file::read(self.config_dir.as_ref()?, self.process)
    }

    pub fn obstacle(&self, bridges: &Bridges) -> Option<String> {
        let obstacle = match bridges.can_post(self.process) {
            // A wake would add a turn to the run, and a second answer to what it prints.
            _ if !self.tracker => UNTRACKED,
            None => {
                "its Crewline bridge is not connected: run `crewline install claude`, and restart it"
            }
            Some(false) => {
                "this Claude Code has no inbox socket: upgrade it, or start it without --bare"
            }
            Some(true) => return None,
        };
        Some(obstacle.to_owned())
    }
}

pub struct ClaudeWindow {
    pub seat: Arc<Seat>,
    locator: ClaudeLocator,
    bridges: Arc<Bridges>,
    turns: Mutex<ClaudeTurns>,
    /// The number of waiting messages that the model has not been told about yet.
    unannounced_mail: AtomicUsize,
    /// The line that gives the window's name, until it has been shown to the user.
    greeting: std::sync::Mutex<Option<String>>,
    has_run_a_hook: AtomicBool,
}

impl ClaudeWindow {
    pub fn new(
        seat: Arc<Seat>,
        locator: ClaudeLocator,
        bridges: Arc<Bridges>,
        open_turn: Option<String>,
    ) -> Self {
        let (has_run_a_hook, unannounced_mail, greeting) =
            (open_turn.is_some().into(), 0.into(), None.into());
        let mut turns = ClaudeTurns::default();
        open_turn.into_iter().for_each(|id| turns.record_input(id, 0));
        Self {
            seat,
            locator,
            bridges,
            turns: turns.into(),
            unannounced_mail,
            greeting,
            has_run_a_hook,
        }
    }

    /// Stores the greeting and the count of waiting mail, for the next hook that can show them.
    pub fn welcome(&self, Joined { name, team, waiting }: Joined) {
        self.unannounced_mail.store(waiting, Ordering::SeqCst);
        let greeting = format!("Crewline: this window is {name} in the team {team}.");
        *lock(&self.greeting) = self.locator.tracker.then_some(greeting);
    }

    /// Records that hooks are not working if none has run yet. Called on activity that a hook
    /// should have preceded.
    pub fn expect_hooks(&self) {
        if !self.has_run_a_hook.load(Ordering::SeqCst) {
            self.seat.note(Sign::NoHook);
        }
    }

    /// Reports the window's presence, and the end of its turn if the turn is over.
    pub async fn refresh(&self) {
        let mut turns = self.turns.lock().await;
        let file = self.locator.session_file();
        let seen = file.as_ref().and_then(|file| Some((file.presence()?, file.status_updated_at)));
        let mut events = Vec::from_iter(turns.end_if_over(seen, self.locator.tracker, now_ms()));
        events.push(SeatEvent::State(match seen {
            Some((Presence::Idle, _)) | None if turns.open_id().is_some() => Presence::Busy,
            Some((presence, _)) => presence,
            None => Presence::Idle,
        }));
        events.push(SeatEvent::Obstacle(self.locator.obstacle(&self.bridges)));
        self.seat.report_or_log(events).await;
    }

    pub async fn hook(self: Arc<Self>, input: Input) -> Result<Value> {
        self.has_run_a_hook.store(true, Ordering::SeqCst);
        let can_greet = [hook::SESSION_START, hook::PROMPT].contains(&&*input.hook_event_name);
        let greeting = lock(&self.greeting).take_if(|_| can_greet);
        let answer = self.handle_hook(input).await?;
        Ok(greeting.map_or(answer.clone(), |greeting| hook::tell_person(answer, &greeting)))
    }

    async fn handle_hook(self: Arc<Self>, input: Input) -> Result<Value> {
        if let (hook::PROMPT, Some(id)) = (input.hook_event_name.as_str(), &input.prompt_id) {
            let _ = tokio::time::timeout(LATE_HOOK_TIMEOUT, self.await_stop_before(id)).await;
        }
        let mut turns = self.turns.lock().await;
        let is_another_turn = match &input.prompt_id {
            // Ignore a late failure hook, since another turn may have begun.
            Some(id) if input.hook_event_name == hook::STOP_FAILURE && turns.has_ended(id) => {
                return Ok(Value::Null);
            }
            Some(id) => turns.open_id() != Some(id),
            None => !self.seat.has_shown(&input.session_id),
        };
        let mut events = Vec::from_iter(if is_another_turn { turns.end() } else { None });
        events.push(SeatEvent::Conversation(input.session_id.clone()));
        events.extend(input.cwd.as_deref().map(seat::place));
        events.extend(
            input
                .permission_mode
                .iter()
                .map(|mode| SeatEvent::Unrestricted(mode == hook::BYPASS_MODE)),
        );

        let id = (input.prompt_id.clone().or(turns.open_id().map(str::to_owned)))
            .unwrap_or_else(|| now_ms().to_string());
        match input.hook_event_name.as_str() {
            hook::PROMPT => {
                if input.sources() == [InputSource::Person] {
                    events.push(seat::asked(&input.prompt));
                }
                let inputs = input.sources().into_iter();
                events.extend(inputs.map(|source| SeatEvent::Input { turn: id.clone(), source }));
                events.push(SeatEvent::State(Presence::Busy));
                let last_input_at = now_ms();
                let reported = self.seat.report(events).await;
                if let Ok(Reported { withdraw: Some(reason) }) = &reported {
                    return Ok(hook::block_prompt(reason));
                }
                // The prompt goes ahead whether or not the hub has heard of it yet.
                turns.record_input(id, last_input_at);
                reported?;
                return Ok(match self.unannounced_mail.swap(0, Ordering::SeqCst) {
                    0 => Value::Null,
                    count => hook::tell_model(hook::PROMPT, &frame::mail_is_waiting(count)),
                });
            }
            hook::STOP | hook::STOP_FAILURE => {
                let text = format!(
                    "{} {}",
                    input.error_details,
                    input.last_assistant_message.as_deref().unwrap_or_default()
                );
                if input.hook_event_name == hook::STOP_FAILURE {
                    let blocker = crate::clients::claude::blockers::of_failed_turn(
                        &input.error,
                        &text,
                        input.transcript_path.as_ref(),
                    );
                    events.extend(blocker.await.map(SeatEvent::Blocked));
                }
                let end = match input.hook_event_name == hook::STOP {
                    true => TurnEnd::Completed {
                        last_message: input.last_assistant_message,
                        background_work: !input.background_tasks.is_empty(),
                    },
                    false => TurnEnd::Failed,
                };
                turns.stop(id, end, now_ms());
                tokio::spawn(self.clone().poll_until_turn_ends());
            }
            _ => {}
        }
        self.seat.report(events).await?;
        Ok(Value::Null)
    }

    /// Waits for the open turn's stop hook before the turn `next` begins. Queued input starts a
    /// turn as soon as one has failed, so the two hooks run concurrently.
    async fn await_stop_before(&self, next: &str) {
        while self.turns.lock().await.is_cut_short_by(next) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Polls until the stopped turn has ended. This is faster than the station's tick, since an
    /// asker may be waiting for the answer.
    async fn poll_until_turn_ends(self: Arc<Self>) {
        for _ in 0..50 {
            self.refresh().await;
            if !self.turns.lock().await.has_stopped() {
                break;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

#[async_trait::async_trait]
impl Carrier for ClaudeWindow {
    fn room(&self) -> usize {
        limits::PAGE_BYTES
    }

    fn route(&self) -> Option<Route> {
        // A disconnected bridge is expected to return, and no other route would give the model its
        // tools.
        (self.bridges.can_post(self.locator.process) != Some(false)).then_some(super::INBOX_ROUTE)
    }

    /// Always succeeds. The prompt hook does the check instead, with the current permission mode.
    async fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn last_event(&self) -> Option<SeatEvent> {
        self.turns.lock().await.end_if_idle()
    }

    async fn send(&self, wake: &Wake) -> Result<(), Failure> {
        self.expect_hooks();
        // In this wrapper the wake shows as one line that names its sender. It has no `from`,
        // which would invite the model to answer with its own SendMessage tool.
        let (from, text) =
            (frame::sole_sender(wake).unwrap_or("crewline"), frame::text(wake, None));
        let text = format!(
            "<cross-session-message from-name=\"{from}\">\n{text}\n</cross-session-message>"
        );
        self.bridges
            .post(
                self.locator.process,
                Post { wake: wake.id, text, conversation: None, is_for_channel: false },
            )
            .await
    }
}

impl SeatedWindow for ClaudeWindow {
    fn seat(&self) -> &Seat {
        &self.seat
    }
}
