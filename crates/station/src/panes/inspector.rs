//! Inspecting a seat's pane: whether it is safe to type there, and what its program is doing.

use super::front::Front;
use super::unknown;
use crate::client::screen::seen::{ScreenState, pattern, without_layout};
use crate::clients;
use crate::seats::routes::InPane;
use crate::seats::seat::Seat;
use crate::sys::terminal::{self, Terminal};
use crate::tmux::Screen;
use crewline_protocol::ops::{Presence, SeatEvent};
use crewline_protocol::{ClientId, PaneSettings};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

pub(super) const IN_COPY_MODE: &str = "held: its pane is in copy mode, or takes no input";

pub(super) const NOT_READING: &str = "held: the program in its pane is not reading its terminal";

pub(super) struct PaneInspector<'a> {
    pub(super) seat: &'a Seat,
    pub(super) place: InPane,
    pub(super) settings: PaneSettings,
}

pub(super) struct PaneSnapshot {
    /// What the screen shows, or why the pane currently takes no input.
    pub(super) seen: Result<ScreenState, &'static str>,
    pub(super) front: Front,
    pub(super) terminal: Box<dyn Terminal>,
}

impl<'a> PaneInspector<'a> {
    pub(super) fn of(seat: &'a Seat) -> Result<Self, String> {
        let place = seat.routes().bound.pane.clone().ok_or("it has no pane")?;
        let settings = seat.shared.config.current().panes(seat.team().as_deref());
        Ok(Self { seat, place, settings })
    }

    /// Takes a snapshot of the pane. Fails if the pane has closed or another program is in front.
    pub(super) async fn look(&self, typed: Option<&str>) -> Result<PaneSnapshot, String> {
        let pane = &self.place.pane;
        let screen = pane.screen().await.map_err(|error| error.message)?;
        // Check the foreground after the screen, since an exited program leaves its screen behind.
        let front = Front::of(pane, &self.settings.allowed)?;
        if self.place.window.is_some_and(|window| !front.includes(window)) {
            return Err("another program is in front in its pane".into());
        }
        let terminal = terminal::open(&pane.tty).ok_or("its pane has closed")?;
        let reports_idle =
            !self.seat.is_pane_only() && self.seat.presence() == Some(Presence::Idle);
        let seen = match clients::screen_rules(front.client) {
            // In line mode, a known client is starting, closing, or running a command.
            Some(_) if terminal.takes_lines() => ScreenState::Unrecognised,
            Some(rules) if reports_idle => rules.judge_between_turns(&screen, typed),
            Some(rules) => rules.judge(&screen, typed),
            None if terminal.hides_lines()
                && !screen.row(screen.cursor.1).is_empty()
                && typed.is_none() =>
            {
                ScreenState::Dialog
            }
            // Such a program has no prompt, so any prompt was typed by a person or is left over.
            None if self.settings.prompt.is_none() && front.only_copies_input(pane) => {
                ScreenState::Unrecognised
            }
            None => unknown::judge(&screen, &self.settings, typed),
        };
        let seen = match seen {
            // The end of a long draft can look like a prompt.
            ScreenState::Empty { .. }
                if front.client == ClientId::CUSTOM
                    && pane.is_wrapped_onto(screen.cursor.1).await.map_err(|it| it.message)? =>
            {
                ScreenState::Draft
            }
            ScreenState::Draft | ScreenState::Unrecognised
                if typed.is_none() && ends_with_a_wake(&screen) =>
            {
                ScreenState::Leftover
            }
            seen => seen,
        };
        // A person can turn approvals off at any time, and only the screen shows that for these
        // seats.
        let shows_mode = self.seat.is_pane_only()
            || clients::window_rules(front.client).is_some_and(|it| it.shows_mode);
        let rules = clients::screen_rules(front.client).filter(|_| shows_mode && typed.is_none());
        if let Some(is_unrestricted) = rules.and_then(|rules| rules.is_unrestricted(&screen)) {
            self.seat.report_or_log(vec![SeatEvent::Unrestricted(is_unrestricted)]).await;
        }
        // No system shows what a `select` waits on, and some do not show who is reading a terminal.
        // In those cases, trust a visible prompt.
        let trusts_prompt = !crate::sys::platform::SHOWS_WHO_READS || front.waits_for_input();
        let seen = match seen {
            _ if screen.ignores_input => Err(IN_COPY_MODE),
            ScreenState::Empty { .. } | ScreenState::Ours | ScreenState::BelowOurs
                if terminal.has_unread_input()
                    || !(trusts_prompt || front.is_reading(pane, &*terminal)) =>
            {
                Err(NOT_READING)
            }
            _ => Ok(seen),
        };
        Ok(PaneSnapshot { seen, front, terminal })
    }
}

fn ends_with_a_wake(screen: &Screen) -> bool {
    let (x, y) = screen.cursor;
    let before = without_layout(&(screen.row(y.wrapping_sub(1)) + &screen.text(y, 0..x)));
    x > 0 && pattern(r"\[crewlinewake\w+\]$").is_match(&before)
}

impl PaneSnapshot {
    pub(super) fn reason(&self) -> &'static str {
        self.seen.map_or_else(|reason| reason, ScreenState::reason)
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self.seen, Ok(ScreenState::Empty { .. }))
    }
}

/// Returns the presence that the seat's screen shows, if it is recognised.
pub async fn presence(seat: &Seat) -> Option<Presence> {
    match PaneInspector::of(seat).ok()?.look(None).await.ok()?.seen.ok()? {
        ScreenState::Busy => Some(Presence::Busy),
        ScreenState::Dialog => Some(Presence::Waiting),
        ScreenState::Empty { .. } | ScreenState::Draft | ScreenState::Leftover => {
            Some(Presence::Idle)
        }
        _ => None,
    }
}

/// Whether a row of the seat's screen starts with `text`.
pub async fn shows(seat: &Seat, text: &str) -> bool {
    let Ok(inspector) = PaneInspector::of(seat) else { return false };
    let screen = inspector.place.pane.screen().await;
    screen.is_ok_and(|it| (0..it.height()).any(|row| it.row(row).starts_with(text)))
}

/// Reports presence from the screen, for a seat that has no other source of it.
pub async fn report_presence(seat: &Seat) {
    let presence = presence(seat).await.unwrap_or(Presence::Idle);
    seat.report_or_log(vec![SeatEvent::State(presence)]).await;
}

/// Polls a seat's screen while it is busy or waiting, since each report renews its leases.
pub async fn poll_while_busy(seat: Arc<Seat>) {
    loop {
        sleep(Duration::from_secs(5)).await;
        if matches!(seat.presence(), Some(Presence::Busy | Presence::Waiting)) {
            report_presence(&seat).await;
        }
    }
}
