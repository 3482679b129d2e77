//! Carrying out what a key of `top` asks for.

use crewline_protocol::ops::{
    AnswerQuestion, CheckPane, DecideApproval, GetInbox, LandReady, Poke, ReadLog, ReadTranscript,
    Resume, SendMessage, StopAgent,
};
use crewline_protocol::{Code, Error, Result, limits};

use super::line::Line;
use super::rows::{Item, Kind};
use super::view::{Page, Prompt};
use crate::client::Client;
use crate::commands::{approve, diff, transcript};
use crate::output::{BOLD, DIM, Output, PLAIN, WARNING, local_time};

const MAX_TRANSCRIPT_ENTRIES: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Open,
    Answer,
    Send,
    MarkRead,
    Approve,
    Deny,
    Stop,
    Land,
    Resume,
    Wake,
    Diff,
    Transcript,
    Jump,
}

impl Action {
    /// Whether the action only shows something, so that quitting need not wait for it.
    pub fn only_shows(self) -> bool {
        matches!(self, Self::Open | Self::Diff | Self::Transcript | Self::Jump)
    }

    pub fn needs_confirming(self) -> bool {
        matches!(self, Self::Stop | Self::Land)
    }

    /// Whether the action deals with its row for good, so that the row's page can close.
    pub fn is_decision(self) -> bool {
        matches!(self, Self::Answer | Self::MarkRead | Self::Approve | Self::Deny)
    }
}

pub enum Outcome {
    /// A sentence on what was done.
    Done(String),
    Show(Box<Page>),
    Jump {
        socket: String,
        pane: String,
    },
}

/// `row` is the selected row's lines, which opening it shows if there is nothing more to show.
pub async fn run(
    Prompt { action, item, text }: &Prompt,
    row: Vec<Line>,
    client: &Client,
) -> Result<Outcome> {
    let client = &client.in_team(item.team.to_string());
    let (agent, body) = (item.agent.clone().unwrap_or_default(), text.clone());
    let name = agent.strip_prefix(&format!("{}/", item.team)).unwrap_or(&agent).to_owned();
    let id = match &item.kind {
        Kind::Need(need) => need.id.map(|id| id.to_string()).unwrap_or_default(),
        _ => item.key.clone(),
    };
    let show = |page| Ok(Outcome::Show(Box::new(page)));
    Ok(Outcome::Done(match action {
        Action::Open => return show(open(item, row, client).await?),
        Action::Diff => return show(Page::new(item.clone(), diff_lines(&name, client).await?)),
        Action::Transcript => {
            let page = Page::new(item.clone(), transcript_lines(name, client).await?);
            return show(Page { first_line: usize::MAX, ..page });
        }
        Action::Jump => {
            let (checked, _) = client.call(CheckPane { name, lines: Some(1) }).await?;
            let socket = checked.socket.ok_or_else(|| {
                Error::new(Code::UnknownPane, format!("{agent} is headless, so it has no pane"))
                    .hint(format!("`crewline open {agent}` opens it."))
            })?;
            return Ok(Outcome::Jump { socket, pane: checked.pane });
        }
        Action::Answer => {
            client.call(AnswerQuestion { id, body }).await?;
            format!("Answered {agent}.")
        }
        Action::Send => {
            client.call(SendMessage { to: name, body, ..SendMessage::default() }).await?;
            format!("Sent to {agent}.")
        }
        Action::MarkRead => {
            client
                .call(GetInbox {
                    ack: Some(vec![id]),
                    peek: Some(true),
                    limit: Some(1),
                    ..GetInbox::default()
                })
                .await?;
            "Marked read.".into()
        }
        Action::Approve | Action::Deny => {
            let decision =
                DecideApproval { id, approve: *action == Action::Approve, reason: Some(body) };
            approve::outcome(&client.call(decision).await?.0)
        }
        Action::Stop => match client.call(StopAgent { name, wake: None }).await?.0.still_running {
            true => format!("{agent} has been told to stop, but has not confirmed it yet."),
            false => format!("Stopped {agent}."),
        },
        Action::Land => {
            client.call(LandReady { id }).await?;
            format!("{agent}'s work is in the merge queue.")
        }
        Action::Resume => match client.call(Resume { name, switch_account: None }).await?.0 {
            resumed if !resumed.not_running.is_empty() => {
                format!("{agent} is not running, so its mail waits.")
            }
            resumed => resumed.hint.unwrap_or(format!("Resumed {agent}.")),
        },
        Action::Wake => format!(
            "Sent {agent} a wake, by {}.",
            client.call(Poke { to: name }).await?.0.transport_used
        ),
    }))
}

async fn open(item: &Item, row: Vec<Line>, client: &Client) -> Result<Page> {
    let message = match &item.kind {
        Kind::Approval(approval) => {
            let request = approve::describe(approval, &Output::plain());
            let lines = request.split('\n').map(|line| Line::new(PLAIN, line)).collect();
            return Ok(Page { is_request: true, ..Page::new(item.clone(), lines) });
        }
        Kind::Need(need) => need.id,
        Kind::Event => crewline_protocol::MessageId::parse(&item.key),
        Kind::Landing { title, .. } => {
            return Ok(Page::new(item.clone(), [vec![Line::new(BOLD, title)], row].concat()));
        }
        Kind::Agent => None,
    };
    let Some(id) = message else { return Ok(Page::new(item.clone(), row)) };
    let query = ReadLog {
        thread: Some(id.to_string()),
        limit: Some(limits::RESULT_MESSAGES),
        ..ReadLog::default()
    };
    let (thread, _) = client.call(query).await?;
    let earlier =
        format!("`crewline log --team {} --thread {id} -n N` has earlier messages.", item.team);
    let (mut lines, mut first_line) =
        (Vec::from_iter(thread.more.then(|| Line::new(DIM, earlier))), 0);
    for logged in &thread.messages {
        let message = &logged.message;
        if message.id == id {
            first_line = lines.len();
        }
        let heading = Line::new(DIM, local_time(message.sent_at))
            .and(BOLD, format!("  {} → {}", message.from, logged.to));
        lines.push(heading.and(WARNING, if message.foreign { "  foreign" } else { "" }));
        lines.extend(indented(&message.body));
    }
    Ok(Page { first_line, ..Page::new(item.clone(), lines) })
}

/// Indents someone's text, so that it cannot imitate a heading.
fn indented(text: &str) -> impl Iterator<Item = Line> {
    text.trim_end().lines().map(|line| Line::new(PLAIN, format!("  {line}")))
}

async fn diff_lines(name: &str, client: &Client) -> Result<Vec<Line>> {
    let whole = diff::read(name, false, client).await?;
    let mut lines = Vec::from_iter(
        whole.left_out.iter().map(|it| Line::new(WARNING, format!("It leaves out {it}."))),
    );
    lines.extend(whole.diff.lines().map(|line| Line::new(diff::style(line), line)));
    lines
        .extend(whole.diff.is_empty().then(|| Line::new(PLAIN, format!("{name} has no changes."))));
    Ok(lines)
}

async fn transcript_lines(name: String, client: &Client) -> Result<Vec<Line>> {
    let read = ReadTranscript {
        name,
        tools: Some(true),
        limit: Some(MAX_TRANSCRIPT_ENTRIES),
        ..ReadTranscript::default()
    };
    let (read, _) = client.call(read).await?;
    let earlier = format!("`crewline transcript {} --all` has earlier entries.", read.name);
    let mut lines = Vec::from_iter(read.earlier.is_some().then(|| Line::new(DIM, earlier)));
    for entry in &read.entries {
        let (style, who) = transcript::speaker(entry, read.name.as_str());
        lines.push(Line::new(DIM, local_time(entry.at)).and(style, format!("  {who}")));
        lines.extend(indented(&entry.text));
    }
    lines.extend(lines.is_empty().then(|| Line::new(PLAIN, "No entries.")));
    Ok(lines)
}
