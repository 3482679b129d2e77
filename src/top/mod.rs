//! The live view of `crewline top`: its loop over keys, snapshots and actions.

mod actions;
mod draw;
mod line;
pub mod rows;
mod snapshot;
mod terminal;
mod view;

use std::pin::pin;
use std::time::Duration;

use crewline_protocol::{Error, Result};
use crossterm::event::Event;
use futures_util::StreamExt;
use futures_util::future::select_all;
use futures_util::stream::{self, FuturesUnordered};
use jiff::Timestamp;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use self::actions::Outcome;
use self::line::Line;
pub use self::snapshot::Reader;
use self::snapshot::Snapshot;
use self::terminal::Terminal;
use self::view::{Effect, Prompt, View};
use crate::client::Client;
use crate::output::{BAD, DIM, GOOD, PLAIN};

const REFRESH_INTERVAL: Duration = Duration::from_secs(2);

pub async fn run(
    mut reader: Reader,
    first: Snapshot,
    client: &Client,
    has_colour: bool,
) -> Result<()> {
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    let mut signals =
        kinds.map(signal).into_iter().collect::<Result<Vec<_>, _>>().map_err(Error::internal)?;
    // A refresh must not undo `crewline daemon stop`.
    reader.client.local.may_start = false;
    let has_acted = Notify::new();
    let mut snapshots = pin!(stream::unfold(reader, async |mut reader| {
        let _ = tokio::time::timeout(REFRESH_INTERVAL, has_acted.notified()).await;
        Some((reader.read().await, reader))
    }));
    let mut view = View::new(rows::of(&first, Timestamp::now()));
    let (mut showing, mut changing) = (FuturesUnordered::new(), FuturesUnordered::new());
    let mut terminal = Terminal::open()?;
    loop {
        terminal
            .screen
            .draw(|frame| draw::draw(frame, &mut view, has_colour))
            .map_err(terminal::failed)?;
        tokio::select! {
            _ = select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))) => return Ok(()),
            event = terminal.events.next() => match event.transpose().map_err(terminal::failed)? {
                None => return Ok(()),
                Some(Event::Paste(text)) => view.paste(&text),
                Some(Event::Key(key)) => match view.press(key) {
                    Some(Effect::Quit) => break,
                    Some(Effect::Run(prompt)) if prompt.action.only_shows() => showing.push(start(prompt, &mut view, client)),
                    Some(Effect::Run(prompt)) => changing.push(start(prompt, &mut view, client)),
                    None => {}
                },
                Some(_) => {}
            },
            Some(snapshot) = snapshots.next() => {
                view.failure = snapshot.as_ref().err().map(|error| describe(error).after(BAD, "Out of date. "));
                snapshot.iter().for_each(|snapshot| view.rows = rows::of(snapshot, Timestamp::now()));
            }
            Some((prompt, outcome)) = showing.next() => terminal = finish(prompt, outcome, &mut view, terminal).await?,
            Some((prompt, outcome)) = changing.next() => {
                has_acted.notify_one();
                terminal = finish(prompt, outcome, &mut view, terminal).await?;
            }
        }
    }
    drop(terminal);
    // An answer or a decision that is on its way is still sent.
    tokio::select! {
        _ = select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))) => Ok(()),
        ended = changing.collect::<Vec<_>>() => ended.into_iter().try_for_each(|(_, outcome)| outcome.map(drop)),
    }
}

fn start<'a>(
    prompt: Prompt,
    view: &mut View,
    client: &'a Client,
) -> impl Future<Output = (Prompt, Result<Outcome>)> + use<'a> {
    view.status = Line::new(DIM, "Working…");
    if prompt.action.is_decision() {
        view.page = None;
    }
    let row = view.rows.iter().find(|row| view.is_selected(row)).map(|row| row.lines.clone());
    async move {
        let outcome = actions::run(&prompt, row.unwrap_or_default(), client).await;
        (prompt, outcome)
    }
}

async fn finish(
    prompt: Prompt,
    outcome: Result<Outcome>,
    view: &mut View,
    mut terminal: Terminal,
) -> Result<Terminal> {
    view.status = Line::default();
    match outcome {
        Ok(Outcome::Done(text)) => view.status = Line::new(GOOD, text),
        // A page that took a while must not replace what the person has turned to since.
        Ok(Outcome::Show(page)) if view.target().is_some_and(|it| it.key == page.item.key) => {
            view.page = Some(*page)
        }
        Ok(Outcome::Show(_)) => {}
        Ok(Outcome::Jump { socket, pane }) => {
            drop(terminal);
            let shown = terminal::show_pane(&socket, &pane).await;
            view.status = shown.err().as_ref().map(describe).unwrap_or_default();
            terminal = Terminal::open()?;
        }
        Err(error) => {
            view.status = describe(&error);
            // The prompt comes back, so that what was typed is not lost.
            view.prompt = view.prompt.take().or(Some(prompt).filter(|it| !it.text.is_empty()));
        }
    }
    Ok(terminal)
}

fn describe(error: &Error) -> Line {
    Line::new(BAD, "error: ")
        .and(PLAIN, format!("{} [{}] {}", error.message, error.code.as_str(), error.hint))
}
