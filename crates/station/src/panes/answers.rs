//! Reading answers from a screen. A program with no other way to reply prints them between markers.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{AwaitOwed, Owed, SeatEvent};
use crewline_protocol::{ClientId, Result};
use tokio::time::Instant;
use unicode_width::UnicodeWidthStr;

use super::{front, inspector};
use crate::clients;
use crate::seats::frame;
use crate::seats::seat::Seat;
use crate::tmux::Pane;

/// The start of an answer marker. `BEGIN-` or `END-` and the question's id follow it.
pub const MARKER: &str = "CREWLINE-";

const LONG_POLL: Duration = Duration::from_secs(600);
const MAX_BACKOFF: Duration = Duration::from_millis(400);
const REDRAW_DELAY: Duration = Duration::from_millis(150);
const PRESENCE_INTERVAL: Duration = Duration::from_secs(2);
/// Extra rows to read, to allow for wrapped lines and for output after the answer.
const SPARE_ROWS: u32 = 2000;

/// Polls the seat's screen for answers, but only while the seat has an open question.
pub async fn watch(seat: Arc<Seat>) {
    let (mut pause, mut newest, mut observed) = (Duration::ZERO, None, Instant::now());
    loop {
        match collect(&seat, if newest.is_some() { Duration::ZERO } else { LONG_POLL }).await {
            Ok(owed) => {
                let was = std::mem::replace(&mut newest, owed.last().map(|it| it.question));
                match seat.pane().filter(|_| was != newest) {
                    Some(pane) if newest.is_some() => keep_screen(&pane).await,
                    Some(pane) => drop(pane.stop_lingering().await),
                    None => {}
                }
                // Poll often at first and then back off, so the delay is a fraction of the time
                // taken.
                pause = if was == newest { pause * 5 / 4 } else { Duration::ZERO };
                pause = pause.clamp(Duration::from_millis(5), MAX_BACKOFF);
            }
            Err(_) => pause = MAX_BACKOFF,
        }
        if newest.is_some() && observed.elapsed() > PRESENCE_INTERVAL {
            inspector::report_presence(&seat).await;
            observed = Instant::now();
        }
        tokio::time::sleep(pause).await;
    }
}

/// Keeps the screen readable if the program closes its pane by exiting right after it answers.
pub async fn keep_screen(pane: &Pane) {
    if !front::is_interactive_shell(pane.root)
        && let Err(error) = pane.linger_on_exit().await
    {
        tracing::info!(%error, "a pane could not be kept open for its answer");
    }
}

/// Waits up to `wait` for an open question, and reports each answer that the screen shows.
pub async fn collect(seat: &Seat, wait: Duration) -> Result<Vec<Owed>> {
    let owed =
        seat.hub.ask(AwaitOwed { seat: seat.key.clone(), wait_s: wait.as_secs_f64() }).await?;
    let max = owed.iter().map(|it| it.lines).max();
    let Some((max, place)) = max.zip(seat.routes().bound.pane.clone()) else { return Ok(owed) };
    // A known client wraps lines itself, so tmux cannot rejoin them.
    let is_known = seat.client() != ClientId::CUSTOM;
    let read = async || -> Result<Vec<_>> {
        let (mut width, mut lines) = place.pane.lines(max * 2 + SPARE_ROWS).await?;
        if let Some(rules) = clients::screen_rules(seat.client()) {
            width = rules.cut_scroll_bar(&mut lines, width);
            width = rules.cut_side_bar(&mut lines).unwrap_or(width);
        }
        Ok(owed.iter().filter_map(|it| answer(&lines, it, is_known.then_some(width))).collect())
    };
    let mut answers = read().await?;
    if is_known && !answers.is_empty() {
        // Read again: a known client paints rows out of order, so the end marker can appear early.
        tokio::time::sleep(REDRAW_DELAY).await;
        let again = read().await?;
        answers.retain(|answer| again.contains(answer));
    }
    seat.report(answers).await?;
    Ok(owed)
}

fn answer(lines: &[String], owed: &Owed, wrapped_at: Option<usize>) -> Option<SeatEvent> {
    let question = owed.question;
    // A client may put a bullet before a marker, or a model quote it.
    let is_marker = |line: &str, kind: &str| {
        line.trim_matches(|c: char| !c.is_alphanumeric()) == format!("{MARKER}{kind}-{question}")
    };
    let end = lines.iter().rposition(|line| is_marker(line, "END"))?;
    let begin = lines[..end].iter().rposition(|line| is_marker(line, "BEGIN"));
    let echo = || lines[..end].iter().rposition(|line| frame::wake_in(line).is_some());
    let start = begin.or_else(echo);

    let margin =
        &lines[end][..lines[end].find(|c: char| !c.is_whitespace() && !"│┃".contains(c))?];
    let between = lines[start.map_or(0, |at| at + 1)..end].iter();
    let between = between.map(|it| {
        it.strip_prefix(margin).unwrap_or(if *it == margin.trim_end() { "" } else { it })
    });
    let mut answer = match wrapped_at {
        Some(width) => rejoined(between, width.saturating_sub(margin.width())),
        None => between.map(str::to_owned).collect(),
    };
    while answer.pop_if(|line| line.is_empty()).is_some() {}
    let first = answer.iter().position(|line| !line.is_empty()).unwrap_or_default();
    let kept = answer.len().saturating_sub(owed.lines as usize).max(first);
    let truncated = start.is_none() || kept > first;
    Some(SeatEvent::Answered { question, text: answer[kept..].join("\n"), truncated })
}

/// Rejoins wrapped rows. A row continues the previous row if its first word would not have fitted.
fn rejoined<'a>(rows: impl Iterator<Item = &'a str>, width: usize) -> Vec<String> {
    const RIGHT_MARGIN: usize = 2;
    let (mut lines, mut last_width) = (Vec::<String>::new(), 0);
    for row in rows {
        let word = row.split_whitespace().next().unwrap_or_default();
        let starts_an_item =
            ["-", "*", "•"].contains(&word) || word.trim_start_matches(char::is_numeric) == ".";
        let is_overflow = !word.is_empty()
            && !starts_an_item
            && last_width + 1 + word.width() + RIGHT_MARGIN > width;
        match lines.last_mut().filter(|last| is_overflow && !last.is_empty()) {
            Some(last) => last.extend([" ", row.trim_start()]),
            None => lines.push(row.to_owned()),
        }
        last_width = row.width();
    }
    lines
}

#[cfg(test)]
mod tests {
    use crewline_protocol::MessageId;

    use super::*;

    fn found(screen: &str, lines: u32, width: Option<usize>) -> Option<(String, bool)> {
        let screen: Vec<_> = screen.lines().map(str::to_owned).collect();
        match answer(&screen, &Owed { question: MessageId(1), lines }, width)? {
            SeatEvent::Answered { text, truncated, .. } => Some((text, truncated)),
            _ => None,
        }
    }

    #[test]
    fn answer_is_read_between_matching_markers() {
        let whole = |text: &str| Some((text.to_owned(), false));
        let screen = "> hi\n● CREWLINE-BEGIN-m1\n\n  one\n    two\n\n  CREWLINE-END-m1\n> ";
        assert_eq!(found(screen, 100, None), whole("one\n  two"));
        assert_eq!(found(screen, 2, None), whole("one\n  two"));
        assert_eq!(found(screen, 1, None), Some(("  two".into(), true)));
        assert_eq!(found("lost\nCREWLINE-END-m1", 100, None), Some(("lost".into(), true)));
        assert_eq!(found("x [crewline wake w2]\nbare\nCREWLINE-END-m1", 100, None), whole("bare"));
        assert_eq!(found("CREWLINE-BEGIN-m2\nother\nCREWLINE-END-m2", 100, None), None);
        assert_eq!(found("I will use CREWLINE-BEGIN-m1 and CREWLINE-END-m1", 100, None), None);
    }

    #[test]
    fn wrapped_lines_are_rejoined() {
        let screen = "CREWLINE-BEGIN-m1\nthe quick brown fox\njumps\nover the lazy dog a\n- item\nCREWLINE-END-m1";
        let expected = "the quick brown fox jumps\nover the lazy dog a\n- item";
        assert_eq!(found(screen, 100, Some(22)), Some((expected.into(), false)));
    }
}
