//! Looking at a seat's pane: whether it may be typed at, and what its program is doing.

use super::front::Front;
use super::unknown;
use crate::client::screen::seen::{Seen, pattern, squeezed};
use crate::clients;
use crate::seats::routes::InPane;
use crate::seats::seat::Seat;
use crate::sys::process::Terminal;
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
    /// The error is why the pane takes no input for now.
    pub(super) seen: Result<Seen, &'static str>,
    pub(super) front: Front,
    pub(super) terminal: Terminal,
}

impl<'a> PaneInspector<'a> {
    pub(super) fn of(seat: &'a Seat) -> Result<Self, String> {
        let place = seat.routes().bound.pane.clone().ok_or("it has no pane")?;
        let settings = seat.shared.config.current().panes(seat.team().as_deref());
        Ok(Self { seat, place, settings })
    }

    /// The error is that something else has the pane, or that there is none.
    pub(super) async fn look(&self, typed: Option<&str>) -> Result<PaneSnapshot, String> {
        let pane = &self.place.pane;
        let screen = pane.screen().await.map_err(|error| error.message)?;
        // After the screen, which a program that has only just exited leaves as it was.
        let front = Front::of(pane, &self.settings.allowed)?;
        if self.place.window.is_some_and(|window| !front.includes(window)) {
            return Err("another program is in front in its pane".into());
        }
        let terminal = Terminal::open(&pane.tty).ok_or("its pane has closed")?;
        let reports_idle =
            !self.seat.is_only_a_pane() && self.seat.presence() == Some(Presence::Idle);
        let seen = match clients::screen_rules(front.client) {
            // It has yet to start, is closing, or has given way to a command.
            Some(_) if terminal.takes_lines() => Seen::Unrecognised,
            Some(rules) if reports_idle => rules.judge_between_turns(&screen, typed),
            Some(rules) => rules.judge(&screen, typed),
            None if terminal.hides_lines()
                && !screen.row(screen.cursor.1).is_empty()
                && typed.is_none() =>
            {
                Seen::Dialog
            }
            // What looks like a prompt there was typed by a person, or is left from earlier.
            None if self.settings.prompt.is_none() && front.only_copies_input(pane) => {
                Seen::Unrecognised
            }
            None => unknown::judge(&screen, &self.settings, typed),
        };
        let seen = match seen {
            // The end of a long draft can look like a prompt.
            Seen::Empty { .. }
                if front.client == ClientId::CUSTOM
                    && pane.is_wrapped_onto(screen.cursor.1).await.map_err(|it| it.message)? =>
            {
                Seen::Draft
            }
            Seen::Draft | Seen::Unrecognised if typed.is_none() && ends_with_a_wake(&screen) => {
                Seen::Leftover
            }
            seen => seen,
        };
        // A person can switch approvals off at any time, and these seats have no other way to say so.
        let shows_mode = self.seat.is_only_a_pane()
            || clients::window_rules(front.client).is_some_and(|it| it.needs_tmux);
        let rules = clients::screen_rules(front.client).filter(|_| shows_mode && typed.is_none());
        if let Some(is_unrestricted) = rules.and_then(|rules| rules.is_unrestricted(&screen)) {
            self.seat.tell(vec![SeatEvent::Unrestricted(is_unrestricted)]).await;
        }
        // No system tells what a `select` is for, and some not who is reading. A prompt is then
        // believed.
        let is_believed = !crate::sys::platform::SHOWS_WHO_READS || front.waits_for_input();
        let seen = match seen {
            _ if screen.is_deaf => Err(IN_COPY_MODE),
            Seen::Empty { .. } | Seen::Ours | Seen::BelowOurs
                if terminal.has_unread_input()
                    || !(is_believed || front.is_reading(pane, &terminal)) =>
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
    let before = squeezed(&(screen.row(y.wrapping_sub(1)) + &screen.text(y, 0..x)));
    x > 0 && pattern(r"\[crewlinewake\w+\]$").is_match(&before)
}

impl PaneSnapshot {
    pub(super) fn reason(&self) -> &'static str {
        self.seen.map_or_else(|reason| reason, Seen::reason)
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self.seen, Ok(Seen::Empty { .. }))
    }
}

/// What the seat's screen says that it is doing, if that can be told.
pub async fn presence(seat: &Seat) -> Option<Presence> {
    match PaneInspector::of(seat).ok()?.look(None).await.ok()?.seen.ok()? {
        Seen::Busy => Some(Presence::Busy),
        Seen::Dialog => Some(Presence::Waiting),
        Seen::Empty { .. } | Seen::Draft | Seen::Leftover => Some(Presence::Idle),
        _ => None,
    }
}

/// Whether a row of the seat's screen starts with `text`.
pub async fn shows(seat: &Seat, text: &str) -> bool {
    let Ok(eyes) = PaneInspector::of(seat) else { return false };
    let screen = eyes.place.pane.screen().await;
    screen.is_ok_and(|it| (0..it.height()).any(|row| it.row(row).starts_with(text)))
}

/// For a seat that has no other sign of what it is doing.
pub async fn report_presence(seat: &Seat) {
    let presence = presence(seat).await.unwrap_or(Presence::Idle);
    seat.tell(vec![SeatEvent::State(presence)]).await;
}

/// Once it has been seen working it is looked at until it stops, since that renews its leases.
pub async fn follow_work(seat: Arc<Seat>) {
    loop {
        sleep(Duration::from_secs(5)).await;
        if matches!(seat.presence(), Some(Presence::Busy | Presence::Waiting)) {
            report_presence(&seat).await;
        }
    }
}
