//! The `tmux-poke` route: check the screen, paste, check again, press Enter, and confirm the
//! submit.
//!
//! The only key ever sent is Enter, with a modifier if the user has rebound it. A held wake is
//! never forced through by a timeout.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{Presence, SeatEvent};
use crewline_protocol::{ClientId, Wake, WakeContent};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::inspector::{NOT_READING, PaneInspector, PaneSnapshot};
use super::{answers, text, unknown};
use crate::client::runs_a_bridge;
use crate::client::screen::seen::ScreenState;
use crate::client::screen::submit_keys;
use crate::clients;
use crate::link::wire::Failure;
use crate::seats::frame;
use crate::seats::seat::Seat;
use crate::sys::process::Process;
use crate::util::lock;

/// How long a program that is not known to echo gets to show a paste.
const ECHO_TIMEOUT: Duration = Duration::from_millis(60);
/// How long any program has to show a paste before the paste is considered lost.
const PASTE_TIMEOUT: Duration = Duration::from_secs(3);
const ENTER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_ENTERS: u32 = 3;
/// How long a client that has Crewline installed gets to join, once it shows its prompt.
const JOIN_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_BACKOFF: Duration = Duration::from_millis(500);

/// Types a wake into a pane. It holds the pane's typing lock, and has just seen an empty prompt.
pub struct Typist<'a> {
    inspector: PaneInspector<'a>,
    first: PaneSnapshot,
    submit_key: &'static str,
    _typing_lock: OwnedMutexGuard<()>,
}

impl<'a> Typist<'a> {
    /// Reserves the seat's pane if it shows an empty prompt. The error says why the wake is held.
    pub async fn ready(seat: &'a Seat) -> Result<Self, String> {
        let inspector = PaneInspector::of(seat)?;
        match seat.presence().filter(|_| !seat.is_pane_only()) {
            Some(Presence::Busy) => return Err(ScreenState::Busy.reason().into()),
            Some(Presence::Waiting) => return Err(ScreenState::Dialog.reason().into()),
            _ => {}
        }
        let typing_lock = seat.shared.typing_lock(&inspector.place.pane).lock_owned().await;
        let first = inspector.look(None).await.map_err(|why| format!("held: {why}"))?;
        if !first.is_empty() {
            let is_unknown = first.seen == Ok(ScreenState::Unrecognised)
                && first.front.client == ClientId::CUSTOM;
            return Err(format!(
                "{}{}",
                first.reason(),
                if is_unknown { "; see `panePrompt`" } else { "" }
            ));
        }
        *lock(&seat.pane_history.main) = Some(first.front.main());
        let since = *lock(&seat.pane_history.first_prompt_at).get_or_insert_with(Instant::now);
        if seat.is_pane_only()
            && since.elapsed() < JOIN_TIMEOUT
            && seat.shared.is_installed(first.front.client)
        {
            return Err("held: its client is starting".into());
        }
        let submit_key = submit_key_for(first.front.client, first.front.main())
            .map_err(|cause| format!("held: {cause}; see `crewline doctor`"))?;
        Ok(Self { inspector, first, submit_key, _typing_lock: typing_lock })
    }

    pub fn has_tools(&self) -> bool {
        self.inspector.place.has_tools
    }

    /// Types a wake and waits until the program has accepted it, however long a person is in the
    /// way.
    pub async fn type_wake(self, wake: &Wake) -> Result<(), Failure> {
        let rules = clients::screen_rules(self.first.front.client);
        let text = match &wake.content {
            WakeContent::Mail(mail) if !self.has_tools() && mail.len() == 1 => {
                if mail[0].needs_reply {
                    answers::keep_screen(&self.inspector.place.pane).await;
                }
                text::message(wake, &mail[0], rules.is_some())
            }
            _ => frame::typed_notice(wake, self.has_tools() && !lacks_tools(self.inspector.seat)),
        };
        // Use as few lines as possible: each extra line would be a separate prompt, or a shell
        // command if the program exits first. tmux does not report whether bracketed paste is on.
        let inputs = match (self.first.terminal.takes_lines(), self.inspector.settings.multi_line) {
            (true, _) => text::as_lines(&text, crate::sys::platform::MAX_LINE_LEN),
            (false, false) if rules.is_none() => text::as_lines(&text, usize::MAX),
            (false, _) => vec![text],
        };
        let usual = rules.map_or(unknown::ENTER_DELAY_MS, |rules| rules.enter_delay_ms);
        let delay = Duration::from_millis(self.inspector.settings.enter_delay_ms.unwrap_or(usual));
        for (index, input) in inputs.iter().enumerate() {
            if index > 0 {
                self.until(None, |snapshot, _| snapshot.is_empty()).await?;
            }
            if !self.inspector.place.pane.paste(input).await.map_err(Failure::from)? {
                return Err(Failure::new("its pane stopped taking input"));
            }
            if !delay.is_zero() {
                // Start the delay once the program has read the paste. `submit` checks the paste
                // again, since a person may delete it meanwhile.
                self.wait_for_paste(input).await?;
                sleep(delay).await;
            }
            self.submit(input).await?;
        }
        Ok(())
    }

    async fn submit(&self, input: &str) -> Result<(), Failure> {
        for _ in 0..MAX_ENTERS {
            self.wait_for_paste(input).await?;
            // The key is refused if copy mode has just begun. The next check then waits for it to
            // end.
            if self.inspector.place.pane.press(self.submit_key).await.map_err(Failure::from)?
                && self.is_submitted(input).await
            {
                return Ok(());
            }
        }
        let stuck = "not woken: it did not take Enter, and Crewline's text is in its input box";
        self.inspector.seat.report_or_log(vec![SeatEvent::Hold(Some(stuck.into()))]).await;
        while self
            .inspector
            .look(Some(input))
            .await
            .is_ok_and(|snapshot| snapshot.seen == Ok(ScreenState::Ours))
        {
            sleep(MAX_BACKOFF).await;
        }
        Err(Failure::new("it did not take Enter"))
    }

    /// Waits until Enter would submit the paste, and nothing else.
    async fn wait_for_paste(&self, input: &str) -> Result<(), Failure> {
        let (echoes, was_in_the_way) =
            (&self.inspector.seat.pane_history.echoes, AtomicBool::new(false));
        let may_submit = |snapshot: &PaneSnapshot, waited: Duration| match snapshot.seen {
            Ok(ScreenState::Ours | ScreenState::BelowOurs) => true,
            Ok(ScreenState::Empty { is_bare }) => {
                let shows_nothing =
                    !echoes.load(Ordering::SeqCst) && !was_in_the_way.load(Ordering::SeqCst);
                is_bare && shows_nothing && waited >= ECHO_TIMEOUT
            }
            _ => false,
        };
        let mut empty_since = None;
        let last = self.until(Some(input), |snapshot, waited| {
            // A dialog can swallow a paste, and a person can delete or send it.
            was_in_the_way.fetch_or(
                matches!(
                    snapshot.seen,
                    Ok(ScreenState::Dialog | ScreenState::Draft | ScreenState::Unrecognised)
                ),
                Ordering::SeqCst,
            );
            empty_since = empty_since.or(Some(waited)).filter(|_| snapshot.is_empty());
            may_submit(snapshot, waited)
                || empty_since.is_some_and(|since| waited - since > PASTE_TIMEOUT)
        });
        let last = last.await?;
        if !may_submit(&last, Duration::MAX) {
            return Err(Failure::new("the paste did not stay in its input box"));
        }
        echoes.fetch_or(!last.is_empty(), Ordering::SeqCst);
        Ok(())
    }

    async fn is_submitted(&self, input: &str) -> bool {
        // A known client redraws its input box, and a partial redraw can look like a draft or no
        // box.
        let redraws = clients::screen_rules(self.first.front.client).is_some();
        let started = Instant::now();
        let mut unread_at = started;
        loop {
            // A program that has exited counts as having accepted the input.
            let Ok(snapshot) = self.inspector.look(Some(input)).await else { return true };
            let is_unread = snapshot.terminal.has_unread_input();
            let is_late = unread_at.elapsed() >= ENTER_TIMEOUT;
            match snapshot.seen {
                // Keep waiting: this Enter may still be swallowed, and a second could hit a dialog.
                _ if is_unread && !snapshot.terminal.takes_lines() => {
                    unread_at = Instant::now();
                    if started.elapsed() >= ENTER_TIMEOUT {
                        self.inspector
                            .seat
                            .report_or_log(vec![SeatEvent::Hold(Some(NOT_READING.into()))])
                            .await;
                    }
                }
                // The terminal has buffered a complete line, so the Enter cannot be lost.
                _ if is_unread && is_late => return true,
                _ if is_unread => {}
                Ok(ScreenState::Ours) if is_late => return false,
                Ok(ScreenState::Ours) => {}
                Ok(ScreenState::Draft | ScreenState::Unrecognised) if redraws && !is_late => {}
                // The Enter was read between the snapshot and now.
                Err(NOT_READING) if !snapshot.terminal.takes_lines() && !is_late => {}
                _ => return true,
            }
            sleep((started.elapsed() / 2).min(MAX_BACKOFF)).await;
        }
    }

    /// Polls the pane until `is_over` returns true, and meanwhile reports why the wake is held.
    /// `is_over` also receives the elapsed time.
    async fn until(
        &self,
        typed: Option<&str>,
        mut is_over: impl FnMut(&PaneSnapshot, Duration) -> bool,
    ) -> Result<PaneSnapshot, Failure> {
        let started = Instant::now();
        loop {
            let snapshot = self.inspector.look(typed).await.map_err(Failure::new)?;
            if is_over(&snapshot, started.elapsed()) {
                return Ok(snapshot);
            }
            if started.elapsed() > MAX_BACKOFF && !snapshot.is_empty() {
                self.inspector
                    .seat
                    .report_or_log(vec![SeatEvent::Hold(Some(snapshot.reason().into()))])
                    .await;
            }
            sleep((started.elapsed() / 2).min(MAX_BACKOFF)).await;
        }
    }
}

/// Returns the bytes that submit a prompt. The error names the key binding that prevents
/// submitting.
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
