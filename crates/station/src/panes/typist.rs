//! The `tmux-poke` route: look, paste, look again, Enter, and see that it was taken.
//!
//! No key but Enter is ever sent, with a modifier if the user has rebound it, and no timer ends a hold.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{Presence, SeatEvent};
use crewline_protocol::{ClientId, Wake, WakeContent};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::inspector::{NOT_READING, PaneInspector, PaneSnapshot};
use super::{answers, text, unknown};
use crate::client::runs_a_bridge;
use crate::client::screen::seen::Seen;
use crate::client::screen::submit_keys;
use crate::clients;
use crate::link::wire::Failure;
use crate::seats::frame;
use crate::seats::seat::Seat;
use crate::sys::process::Process;
use crate::util::lock;

/// How long a program that is not known to echo gets to show a paste.
const ECHO_TIMEOUT: Duration = Duration::from_millis(60);
/// How long any program gets, before the paste is taken for lost.
const PASTE_TIMEOUT: Duration = Duration::from_secs(3);
const ENTER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_ENTERS: u32 = 3;
/// How long a client that Crewline is installed to gets to join, once it shows its prompt.
const JOIN_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BACKOFF: Duration = Duration::from_millis(500);

/// Has a pane to itself, at a prompt that was empty a moment ago.
pub struct Typist<'a> {
    eyes: PaneInspector<'a>,
    first: PaneSnapshot,
    submit_key: &'static str,
    _one_writer: OwnedMutexGuard<()>,
}

impl<'a> Typist<'a> {
    /// The error is why the wake is held.
    pub async fn ready(seat: &'a Seat) -> Result<Self, String> {
        let eyes = PaneInspector::of(seat)?;
        match seat.presence().filter(|_| !seat.is_only_a_pane()) {
            Some(Presence::Busy) => return Err(Seen::Busy.reason().into()),
            Some(Presence::Waiting) => return Err(Seen::Dialog.reason().into()),
            _ => {}
        }
        let one_writer = seat.shared.writer_of(&eyes.place.pane).lock_owned().await;
        let first = eyes.look(None).await.map_err(|why| format!("held: {why}"))?;
        if !first.is_empty() {
            let is_unknown =
                first.seen == Ok(Seen::Unrecognised) && first.front.client == ClientId::CUSTOM;
            return Err(format!(
                "{}{}",
                first.reason(),
                if is_unknown { "; see `panePrompt`" } else { "" }
            ));
        }
        *lock(&seat.pane_history.main) = Some(first.front.main());
        let since = *lock(&seat.pane_history.first_prompt_at).get_or_insert_with(Instant::now);
        if seat.is_only_a_pane()
            && since.elapsed() < JOIN_TIMEOUT
            && seat.shared.is_installed(first.front.client)
        {
            return Err("held: its client is starting".into());
        }
        let submit_key = submit_key_for(first.front.client, first.front.main())
            .map_err(|cause| format!("held: {cause}; see `crewline doctor`"))?;
        Ok(Self { eyes, first, submit_key, _one_writer: one_writer })
    }

    pub fn has_tools(&self) -> bool {
        self.eyes.place.has_tools
    }

    /// Resolves once the program has taken the wake from its input, however long a person is in the
    /// way.
    pub async fn type_wake(self, wake: &Wake) -> Result<(), Failure> {
        let rules = clients::screen_rules(self.first.front.client);
        let text = match &wake.content {
            WakeContent::Mail(mail) if !self.has_tools() && mail.len() == 1 => {
                if mail[0].needs_reply {
                    answers::keep_screen(&self.eyes.place.pane).await;
                }
                text::message(wake, &mail[0], rules.is_some())
            }
            _ => frame::typed_notice(wake, self.has_tools() && !lacks_tools(self.eyes.seat)),
        };
        // Each further line would be a prompt of its own, and a shell's if the program exits first.
        // tmux does not tell whether a program has asked for bracketed paste.
        let inputs = match (self.first.terminal.takes_lines(), self.eyes.settings.multi_line) {
            (true, _) => text::as_lines(&text, crate::sys::platform::MAX_LINE_LEN),
            (false, false) if rules.is_none() => text::as_lines(&text, usize::MAX),
            (false, _) => vec![text],
        };
        let usual = rules.map_or(unknown::ENTER_DELAY_MS, |rules| rules.enter_delay_ms);
        let delay = Duration::from_millis(self.eyes.settings.enter_delay_ms.unwrap_or(usual));
        for (index, input) in inputs.iter().enumerate() {
            if index > 0 {
                self.until(None, |sight, _| sight.is_empty()).await?;
            }
            if !self.eyes.place.pane.paste(input).await.map_err(Failure::from)? {
                return Err(Failure::new("its pane stopped taking input"));
            }
            if !delay.is_zero() {
                // The pause counts from when it has read the paste. A person may delete that meanwhile.
                self.see_paste(input).await?;
                sleep(delay).await;
            }
            self.submit(input).await?;
        }
        Ok(())
    }

    async fn submit(&self, input: &str) -> Result<(), Failure> {
        for _ in 0..MAX_ENTERS {
            self.see_paste(input).await?;
            // It is refused if copy mode began a moment ago, and the next look then waits for that.
            if self.eyes.place.pane.press(self.submit_key).await.map_err(Failure::from)?
                && self.is_taken(input).await
            {
                return Ok(());
            }
        }
        let stuck = "not woken: it did not take Enter, and Crewline's text is in its input box";
        self.eyes.seat.tell(vec![SeatEvent::Hold(Some(stuck.into()))]).await;
        while self.eyes.look(Some(input)).await.is_ok_and(|sight| sight.seen == Ok(Seen::Ours)) {
            sleep(MAX_BACKOFF).await;
        }
        Err(Failure::new("it did not take Enter"))
    }

    /// Waits until Enter would submit the paste, and nothing else.
    async fn see_paste(&self, input: &str) -> Result<(), Failure> {
        let (echoes, was_in_the_way) =
            (&self.eyes.seat.pane_history.echoes, AtomicBool::new(false));
        let may_submit = |sight: &PaneSnapshot, waited: Duration| match sight.seen {
            Ok(Seen::Ours | Seen::BelowOurs) => true,
            Ok(Seen::Empty { is_bare }) => {
                let shows_nothing =
                    !echoes.load(Ordering::SeqCst) && !was_in_the_way.load(Ordering::SeqCst);
                is_bare && shows_nothing && waited >= ECHO_TIMEOUT
            }
            _ => false,
        };
        let mut empty_since = None;
        let last = self.until(Some(input), |sight, waited| {
            // A dialog can swallow a paste, and a person can delete or send it.
            was_in_the_way.fetch_or(
                matches!(sight.seen, Ok(Seen::Dialog | Seen::Draft | Seen::Unrecognised)),
                Ordering::SeqCst,
            );
            empty_since = empty_since.or(Some(waited)).filter(|_| sight.is_empty());
            may_submit(sight, waited)
                || empty_since.is_some_and(|since| waited - since > PASTE_TIMEOUT)
        });
        let last = last.await?;
        if !may_submit(&last, Duration::MAX) {
            return Err(Failure::new("the paste did not stay in its input box"));
        }
        echoes.fetch_or(!last.is_empty(), Ordering::SeqCst);
        Ok(())
    }

    async fn is_taken(&self, input: &str) -> bool {
        // A known client redraws its box, and half a redraw can look like a draft, or like no box.
        let redraws = clients::screen_rules(self.first.front.client).is_some();
        let started = Instant::now();
        let mut unread_at = started;
        loop {
            // A program that has exited has taken it too.
            let Ok(sight) = self.eyes.look(Some(input)).await else { return true };
            let is_unread = sight.terminal.has_unread_input();
            let is_late = unread_at.elapsed() >= ENTER_TIMEOUT;
            match sight.seen {
                // It may yet be swallowed, and a second would land on whatever it brings.
                _ if is_unread && !sight.terminal.takes_lines() => {
                    unread_at = Instant::now();
                    if started.elapsed() >= ENTER_TIMEOUT {
                        self.eyes.seat.tell(vec![SeatEvent::Hold(Some(NOT_READING.into()))]).await;
                    }
                }
                // The terminal has made a line of it, so the Enter cannot be lost.
                _ if is_unread && is_late => return true,
                _ if is_unread => {}
                Ok(Seen::Ours) if is_late => return false,
                Ok(Seen::Ours) => {}
                Ok(Seen::Draft | Seen::Unrecognised) if redraws && !is_late => {}
                // The Enter was read between the look and now.
                Err(NOT_READING) if !sight.terminal.takes_lines() && !is_late => {}
                _ => return true,
            }
            sleep((started.elapsed() / 2).min(MAX_BACKOFF)).await;
        }
    }

    /// Looks until `is_over`, which is told how long that has taken, and says meanwhile what holds it.
    async fn until(
        &self,
        typed: Option<&str>,
        mut is_over: impl FnMut(&PaneSnapshot, Duration) -> bool,
    ) -> Result<PaneSnapshot, Failure> {
        let started = Instant::now();
        loop {
            let sight = self.eyes.look(typed).await.map_err(Failure::new)?;
            if is_over(&sight, started.elapsed()) {
                return Ok(sight);
            }
            if started.elapsed() > MAX_BACKOFF && !sight.is_empty() {
                self.eyes.seat.tell(vec![SeatEvent::Hold(Some(sight.reason().into()))]).await;
            }
            sleep((started.elapsed() / 2).min(MAX_BACKOFF)).await;
        }
    }
}

/// The bytes that submit a prompt in a running program. The error names the binding in the way.
fn submit_key_for(client: ClientId, process: Process) -> Result<&'static str, String> {
    let dir = clients::config_dir(client, &process.vars()).ok();
    let rebound =
        clients::window_rules(client).zip(dir).and_then(|(it, dir)| (it.submit_keys)(&dir));
    rebound.map_or(Ok(submit_keys::ENTER), |keys| keys.choose())
}

/// Whether the seat is a window that joined by running a command, and has no `get_inbox` tool.
fn lacks_tools(seat: &Seat) -> bool {
    // A shared server may not have started the bridge yet, and a pane bound by hand may use HTTP.
    let starts_its_bridge =
        clients::window_rules(seat.client()).is_some_and(|it| !it.shares_a_server);
    let was_found = seat.routes().bound.pane.as_ref().is_some_and(|place| !place.by_hand);
    starts_its_bridge && was_found && seat.process.is_some_and(|window| !runs_a_bridge(window))
}
