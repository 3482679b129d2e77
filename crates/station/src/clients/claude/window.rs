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
use crate::clients::UNATTENDED;
use crate::courier::Carrier;
use crate::process::Process;
use crate::seat::{self, Seat};
use crate::signs::Sign;
use crate::wire::{Failure, Post};
use crate::{frame, lock, now_ms};

/// How long a window must be idle for its turn to have been ended by Esc, which fires no hook. A
/// failed turn looks the same at first, because Claude Code does not wait for `StopFailure`.
const FAILURE_PATIENCE_MS: i64 = 2000;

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

pub struct Window {
    pub seat: Arc<Seat>,
    locator: Locator,
    bridges: Arc<Bridges>,
    turn: Mutex<Option<Turn>>,
    /// The id of the turn that ended last.
    former_turn: std::sync::Mutex<Option<String>>,
    /// Mail that the model has yet to be told is waiting.
    untold: AtomicUsize,
    /// Its name, until the person has been shown it.
    greeting: std::sync::Mutex<Option<String>>,
    has_run_a_hook: AtomicBool,
}

struct Turn {
    id: String,
    /// When it last took input.
    fed_at: i64,
    /// The `Stop` hook has fired. Someone else's may still make the turn go on, so it has ended
    /// only once the window is idle or another turn begins.
    stopped: Option<TurnEnd>,
}

impl Window {
    pub fn new(
        seat: Arc<Seat>,
        locator: Locator,
        bridges: Arc<Bridges>,
        open_turn: Option<String>,
    ) -> Self {
        let turn = open_turn.map(|id| Turn { id, fed_at: 0, stopped: None });
        Self {
            seat,
            locator,
            bridges,
            has_run_a_hook: turn.is_some().into(),
            turn: Mutex::new(turn),
            former_turn: None.into(),
            untold: 0.into(),
            greeting: None.into(),
        }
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
        let mut turn = self.turn.lock().await;
        let file = self.locator.session_file();
        let seen = file.as_ref().and_then(|file| Some((file.presence()?, file.status_updated_at)));
        let is_over = |turn: &mut Turn| match seen {
            Some((Presence::Idle, since)) => {
                turn.stopped.is_some()
                    || since >= turn.fed_at && now_ms() - since >= FAILURE_PATIENCE_MS
            }
            // An unattended run exits as soon as its turn is over.
            Some(_) if self.locator.attended => false,
            _ => turn.stopped.is_some(),
        };
        let mut events = Vec::from_iter(turn.take_if(is_over).map(|turn| self.end(turn)));
        events.push(SeatEvent::State(match seen {
            Some((Presence::Idle, _)) | None if turn.is_some() => Presence::Busy,
            Some((presence, _)) => presence,
            None => Presence::Idle,
        }));
        events.push(SeatEvent::Obstacle(self.locator.obstacle(&self.bridges)));
        self.seat.tell(events).await;
    }

    fn end(&self, turn: Turn) -> SeatEvent {
        *lock(&self.former_turn) = Some(turn.id.clone());
        SeatEvent::TurnEnded { turn: turn.id, end: turn.stopped.unwrap_or(TurnEnd::Interrupted) }
    }

    pub async fn hook(self: Arc<Self>, input: Input) -> Result<Value> {
        self.has_run_a_hook.store(true, Ordering::SeqCst);
        let can_greet = [hook::SESSION_START, hook::PROMPT].contains(&&*input.hook_event_name);
        let greeting = lock(&self.greeting).take_if(|_| can_greet);
        let answer = self.follow(input).await?;
        Ok(greeting.map_or(answer.clone(), |greeting| hook::tell_person(answer, &greeting)))
    }

    async fn follow(self: Arc<Self>, input: Input) -> Result<Value> {
        let mut turn = self.turn.lock().await;
        let is_late = input.prompt_id.is_some() && input.prompt_id == *lock(&self.former_turn);
        if is_late && input.hook_event_name == hook::STOP_FAILURE {
            // It says nothing of the turn that may have begun since.
            return Ok(Value::Null);
        }
        let is_another_turn = |turn: &mut Turn| match &input.prompt_id {
            Some(id) => *id != turn.id,
            None => !self.seat.has_shown(&input.session_id),
        };
        let mut events = Vec::from_iter(turn.take_if(is_another_turn).map(|turn| self.end(turn)));
        events.push(SeatEvent::Conversation(input.session_id.clone()));
        events.extend(input.cwd.as_deref().map(seat::place));
        events.extend(
            input
                .permission_mode
                .iter()
                .map(|mode| SeatEvent::Unrestricted(mode == hook::BYPASS_MODE)),
        );

        let id = (input.prompt_id.clone().or(turn.as_ref().map(|turn| turn.id.clone())))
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
                *turn = Some(Turn { id, fed_at, stopped: None });
                reported?;
                return Ok(match self.untold.swap(0, Ordering::SeqCst) {
                    0 => Value::Null,
                    count => hook::tell_model(hook::PROMPT, &frame::mail_is_waiting(count)),
                });
            }
            hook::STOP | hook::STOP_FAILURE => {
                let end = match input.hook_event_name == hook::STOP {
                    true => TurnEnd::Completed {
                        last_message: input.last_assistant_message,
                        background_work: !input.background_tasks.is_empty(),
                    },
                    false => TurnEnd::Failed,
                };
                *turn = Some(Turn { id, fed_at: now_ms(), stopped: Some(end) });
                tokio::spawn(self.clone().see_turn_out());
            }
            _ => {}
        }
        self.seat.report(events).await?;
        Ok(Value::Null)
    }

    /// Looks more often than the station's watch does, since an asker may be waiting.
    async fn see_turn_out(self: Arc<Self>) {
        for _ in 0..50 {
            self.refresh().await;
            if self.turn.lock().await.as_ref().is_none_or(|turn| turn.stopped.is_none()) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

impl Carrier for Window {
    fn room(&self) -> usize {
        limits::PAGE_BYTES
    }

    fn route(&self) -> Option<Route> {
        // A bridge that is away is expected back, and no other route would give the model its tools.
        (self.bridges.can_post(self.locator.process) != Some(false)).then_some(Route::ClaudeInbox)
    }

    /// Its prompt hook makes the check instead, with the permission mode of that very moment.
    async fn check(&self) -> Result<(), Failure> {
        Ok(())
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
