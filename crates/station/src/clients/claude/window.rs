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

use super::bridges::Bridges;
use super::hook::{self, Input};
use super::session_file::{self, SessionFile};
use super::turns::Turns;
use crate::client::SeatedWindow;
use crate::client::UNATTENDED;
use crate::home::signs::Sign;
use crate::link::wire::{Failure, Post};
use crate::seats::courier::Carrier;
use crate::seats::frame;
use crate::seats::seat::{self, Seat};
use crate::sys::process::Process;
use crate::util::{lock, now_ms};

/// How long a prompt is kept back for the hook of a failed turn that it may have overtaken. After
/// Esc none comes, and the person waits this long.
const OVERTAKING_TIMEOUT: Duration = Duration::from_millis(200);
const GLANCE: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Locator {
    pub process: Process,
    pub attended: bool,
    pub config_dir: Option<PathBuf>,
}

impl Locator {
    pub fn session_file(&self) -> Option<SessionFile> {
        session_file::read(self.config_dir.as_ref()?, self.process)
    }

    pub fn obstacle(&self, bridges: &Bridges) -> Option<String> {
        let obstacle = match bridges.can_post(self.process) {
            // A wake would add a turn to the run, and a second answer to what it prints.
            _ if !self.attended => UNATTENDED,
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
    locator: Locator,
    bridges: Arc<Bridges>,
    turns: Mutex<Turns>,
    /// Mail that the model has yet to be told is waiting.
    untold: AtomicUsize,
    /// Its name, until the person has been shown it.
    greeting: std::sync::Mutex<Option<String>>,
    has_run_a_hook: AtomicBool,
}

impl ClaudeWindow {
    pub fn new(
        seat: Arc<Seat>,
        locator: Locator,
        bridges: Arc<Bridges>,
        open_turn: Option<String>,
    ) -> Self {
        let (has_run_a_hook, untold, greeting) =
            (open_turn.is_some().into(), 0.into(), None.into());
        let mut turns = Turns::default();
        open_turn.into_iter().for_each(|id| turns.feed(id, 0));
        Self { seat, locator, bridges, turns: turns.into(), untold, greeting, has_run_a_hook }
    }

    /// Keeps what the model and the person are to be told, for the next hook that can tell them.
    pub fn welcome(&self, Joined { name, team, waiting }: Joined) {
        self.untold.store(waiting, Ordering::SeqCst);
        let greeting = format!("Crewline: this window is {name} in the team {team}.");
        *lock(&self.greeting) = self.locator.attended.then_some(greeting);
    }

    /// Something is happening in a turn, which a hook should have announced.
    pub fn expect_hooks(&self) {
        if !self.has_run_a_hook.load(Ordering::SeqCst) {
            self.seat.note(Sign::NoHook);
        }
    }

    /// Reports what the window is doing now, and the end of its turn if that has come.
    pub async fn refresh(&self) {
        let mut turns = self.turns.lock().await;
        let file = self.locator.session_file();
        let seen = file.as_ref().and_then(|file| Some((file.presence()?, file.status_updated_at)));
        let mut events = Vec::from_iter(turns.end_if_over(seen, self.locator.attended, now_ms()));
        events.push(SeatEvent::State(match seen {
            Some((Presence::Idle, _)) | None if turns.open_id().is_some() => Presence::Busy,
            Some((presence, _)) => presence,
            None => Presence::Idle,
        }));
        events.push(SeatEvent::Obstacle(self.locator.obstacle(&self.bridges)));
        self.seat.tell(events).await;
    }

    pub async fn hook(self: Arc<Self>, input: Input) -> Result<Value> {
        self.has_run_a_hook.store(true, Ordering::SeqCst);
        let can_greet = [hook::SESSION_START, hook::PROMPT].contains(&&*input.hook_event_name);
        let greeting = lock(&self.greeting).take_if(|_| can_greet);
        let answer = self.follow(input).await?;
        Ok(greeting.map_or(answer.clone(), |greeting| hook::tell_person(answer, &greeting)))
    }

    async fn follow(self: Arc<Self>, input: Input) -> Result<Value> {
        if let (hook::PROMPT, Some(id)) = (input.hook_event_name.as_str(), &input.prompt_id) {
            let _ = tokio::time::timeout(OVERTAKING_TIMEOUT, self.await_stop_before(id)).await;
        }
        let mut turns = self.turns.lock().await;
        let is_another_turn = match &input.prompt_id {
            // It says nothing of the turn that may have begun since.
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
                let fed_at = now_ms();
                let reported = self.seat.report(events).await;
                if let Ok(Reported { withdraw: Some(reason) }) = &reported {
                    return Ok(hook::block_prompt(reason));
                }
                // The prompt goes ahead whether or not the hub has heard of it yet.
                turns.feed(id, fed_at);
                reported?;
                return Ok(match self.untold.swap(0, Ordering::SeqCst) {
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
                    events.extend(blocker.map(SeatEvent::Blocked));
                }
                let end = match input.hook_event_name == hook::STOP {
                    true => TurnEnd::Completed {
                        last_message: input.last_assistant_message,
                        background_work: !input.background_tasks.is_empty(),
                    },
                    false => TurnEnd::Failed,
                };
                turns.stop(id, end, now_ms());
                tokio::spawn(self.clone().see_turn_out());
            }
            _ => {}
        }
        self.seat.report(events).await?;
        Ok(Value::Null)
    }

    /// Queued input begins a turn as soon as one has failed, so the two hooks run at once.
    async fn await_stop_before(&self, next: &str) {
        while self.turns.lock().await.is_cut_short_by(next) {
            tokio::time::sleep(GLANCE).await;
        }
    }

    /// Looks more often than the station's watch does, since an asker may be waiting.
    async fn see_turn_out(self: Arc<Self>) {
        for _ in 0..50 {
            self.refresh().await;
            if !self.turns.lock().await.has_stopped() {
                break;
            }
            tokio::time::sleep(GLANCE).await;
        }
    }
}

#[async_trait::async_trait]
impl Carrier for ClaudeWindow {
    fn room(&self) -> usize {
        limits::PAGE_BYTES
    }

    fn route(&self) -> Option<Route> {
        // A bridge that is away is expected back, and no other route would give the model its tools.
        (self.bridges.can_post(self.locator.process) != Some(false)).then_some(super::INBOX_ROUTE)
    }

    /// Its prompt hook makes the check instead, with the permission mode of that very moment.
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
            .post(self.locator.process, Post { wake: wake.id, text, is_for_channel: false })
            .await
    }
}

impl SeatedWindow for ClaudeWindow {
    fn seat(&self) -> &Seat {
        &self.seat
    }
}
