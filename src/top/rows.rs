//! The rows of `top`, which its live view and its printed form share.

use crewline_protocol::Name;
use crewline_protocol::ops::{Approval, Landing, Need, NeedKind, Remedy, Used};
use crewline_station::clients::ClientNames;
use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use super::line::Line;
use super::snapshot::{Agent, History, Snapshot};
use crate::commands::{approve, list};
use crate::output::{
    BAD, BOLD, DIM, GOOD, PLAIN, WARNING, activity, ago, count, listed, local_time,
};

const MAX_NAME_COLUMNS: usize = 20;
const MAX_TITLE_COLUMNS: usize = 36;

pub struct Row {
    pub lines: Vec<Line>,
    /// `None` for a heading or a remark, which cannot be selected.
    pub item: Option<Item>,
}

/// What a row is about, and so what keys act on.
#[derive(Clone)]
pub struct Item {
    /// Identifies the row from one snapshot to the next.
    pub key: String,
    pub team: Name,
    /// The agent's address, with its team unless that is the one shown.
    pub agent: Option<String>,
    /// The agent is another owner's.
    pub is_foreign: bool,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    Approval(Box<Approval>),
    Need(Box<Need>),
    Agent,
    Landing {
        /// The whole title, which its row may have cut.
        title: String,
        /// Its branch, if it only waits to be landed there.
        ready_for: Option<String>,
    },
    Event,
}

pub fn of(snapshot: &Snapshot, now: Timestamp) -> Vec<Row> {
    let Snapshot { team, approvals, needs, more, agents, landings, history } = snapshot;
    let mut rows = vec![plain(Line::new(BOLD, "Needs you"))];
    rows.extend(approvals.iter().map(|approval| of_approval(approval, team, now)));
    rows.extend(needs.iter().map(|need| of_need(need, team, now)));
    rows.extend((rows.len() == 1).then(|| remark("Nothing.")));
    rows.extend(more.then(|| remark("More will show as you clear these.")));

    rows.extend(heading(
        Line::new(BOLD, format!("Agents in {team}")).and(DIM, "  with today's usage"),
    ));
    rows.extend(of_agents(agents, team));
    rows.extend(
        agents
            .is_empty()
            .then(|| remark("None yet. Open a client here, or run `crewline work \"TASK\"`.")),
    );

    if !landings.is_empty() {
        rows.extend(heading(Line::new(BOLD, "Merge queue")));
        rows.extend(of_landings(landings, team));
    }
    rows.extend(history.iter().flat_map(|history| of_history(history, team)));
    rows
}

fn plain(line: Line) -> Row {
    Row { lines: vec![line], item: None }
}

fn heading(line: Line) -> [Row; 2] {
    [plain(Line::default()), plain(line)]
}

fn remark(text: &str) -> Row {
    plain(Line::new(DIM, format!("  {text}")))
}

/// Names an agent, with its team unless that is the one shown.
fn address(agent: &str, team: &Name, shown: &Name) -> String {
    if team == shown || agent.contains('/') { agent.into() } else { format!("{team}/{agent}") }
}

fn age(since: Timestamp, now: Timestamp) -> String {
    format!("  {}", ago(now.as_millisecond() - since.as_millisecond()))
}

fn of_approval(approval: &Approval, shown: &Name, now: Timestamp) -> Row {
    let Approval { id, agent, team, request, asked_at, .. } = approval;
    let headline = Line::new(BOLD, address(agent.as_str(), team, shown))
        .and(WARNING, " asks for a permission")
        .and(DIM, age(*asked_at, now))
        .and(DIM, format!("  {id}"));
    let summary = Line::new(PLAIN, format!("  {}", approve::visible(&request.summary())));
    let kind = Kind::Approval(approval.clone().into());
    let item = Item {
        key: id.clone(),
        team: team.clone(),
        agent: Some(address(agent.as_str(), team, shown)),
        is_foreign: false,
        kind,
    };
    Row { lines: vec![headline, summary], item: Some(item) }
}

fn of_need(need: &Need, shown: &Name, now: Timestamp) -> Row {
    let Need { kind, remedy, team, agent, text, id, since, foreign, .. } = need;
    let agent = agent.as_ref().map(|agent| address(agent.as_str(), team, shown));
    let what = match kind {
        NeedKind::Question => " asks you",
        NeedKind::Waiting => " is waiting on you",
        NeedKind::Held => " has mail that is held",
        NeedKind::Loop => " was stopped in a loop",
        NeedKind::Budget => " has spent today's budget",
        NeedKind::Mail => " wrote to you",
    };
    let who = agent.clone().unwrap_or(format!("The team {team}"));
    let headline = Line::new(BOLD, who)
        .and(WARNING, what)
        .and(WARNING, if *foreign { "  foreign" } else { "" })
        .and(DIM, since.map(|since| age(since, now)).unwrap_or_default())
        .and(DIM, id.map(|id| format!("  {id}")).unwrap_or_default())
        .and(DIM, if *remedy == Remedy::SetBudget { "  `crewline budget` raises it" } else { "" });
    let key = format!("{kind} {team} {agent:?} {id:?}");
    let item = Item {
        key,
        team: team.clone(),
        agent,
        is_foreign: *foreign,
        kind: Kind::Need(need.clone().into()),
    };
    Row { lines: vec![headline, Line::new(PLAIN, format!("  {text}"))], item: Some(item) }
}

fn of_agents(agents: &[Agent], team: &Name) -> Vec<Row> {
    let cells = |Agent { listed: agent, used_today, machine, .. }: &Agent| {
        let client = agent.client.map(|client| client.label().to_string());
        let place = client.into_iter().chain(machine.iter().map(|name| format!("on {name}")));
        let changed = agent.changed.as_ref().filter(|it| it.total > 0);
        [
            (BOLD, agent.name.to_string()),
            (list::style(agent.state), agent.state.to_string()),
            (PLAIN, Vec::from_iter(place).join(" ")),
            (PLAIN, changed.map(|it| count(it.total, "file")).unwrap_or_default()),
            (PLAIN, used_today.as_ref().map(cost).unwrap_or_default()),
        ]
    };
    let table = Vec::from_iter(agents.iter().map(cells));
    let widths: [usize; 5] = std::array::from_fn(|column| {
        table.iter().map(|cells| cells[column].1.width()).max().unwrap_or(0).min(MAX_NAME_COLUMNS)
    });
    let row = |(agent, cells): (&Agent, [_; 5])| {
        let add = |line: Line, ((style, text), width)| line.column(style, text, width);
        let line = cells.into_iter().zip(widths).fold(Line::default(), add);
        let owner = agent.listed.owner.iter().filter(|_| agent.listed.foreign);
        let owner: String = owner.map(|owner| format!("foreign, of {owner}  ")).collect();
        let mut lines = vec![line.and(WARNING, owner).and(PLAIN, agent.tasks.join("; "))];
        lines.extend(agent.listed.problem.iter().map(|it| Line::new(WARNING, format!("  {it}"))));
        lines.extend(agent.last_words.iter().map(|it| Line::new(DIM, format!("  said: {it}"))));
        let changed = agent.listed.changed.iter().filter(|it| !it.files.is_empty());
        lines.extend(changed.map(|it| Line::new(DIM, format!("  changed: {}", listed(&it.files)))));
        let name = agent.listed.name.to_string();
        let item = Item {
            key: format!("agent {name}"),
            team: team.clone(),
            agent: Some(name),
            is_foreign: agent.listed.foreign,
            kind: Kind::Agent,
        };
        Row { lines, item: Some(item) }
    };
    agents.iter().zip(table).map(row).collect()
}

/// Gives the cost or, if the client reports none, the tokens. `≥` means that some turns reported nothing.
fn cost(used: &Used) -> String {
    let at_least = |missing: i64| if missing > 0 { "≥" } else { "" };
    let tokens =
        used.input_tokens.into_iter().chain(used.output_tokens).reduce(i64::saturating_add);
    let tokens = tokens.map(|tokens| match tokens {
        ..10_000 => tokens.to_string(),
        10_000..10_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{}M", tokens / 1_000_000),
    });
    match (used.cost_usd, tokens) {
        (Some(cost), _) => format!("{}${cost:.2}", at_least(used.without_cost)),
        (None, Some(tokens)) => format!("{}{tokens} tokens", at_least(used.without_tokens)),
        (None, None) => "cost unknown".into(),
    }
}

fn of_landings(landings: &[Landing], team: &Name) -> Vec<Row> {
    let agent = |landing: &Landing| landing.agent.as_ref().map(ToString::to_string);
    let title = |landing: &Landing| landing.title.clone().or(agent(landing)).unwrap_or_default();
    let width =
        landings.iter().map(|it| title(it).width()).max().unwrap_or(0).min(MAX_TITLE_COLUMNS);
    let row = |landing: &Landing| {
        let sign = match landing.status {
            Some(status) if status.is_success() => Line::new(GOOD, "✓ "),
            Some(_) => Line::new(BAD, "✗ "),
            None => Line::new(PLAIN, "· "),
        };
        let mut lines =
            vec![sign.column(PLAIN, title(landing), width).and(PLAIN, activity(landing))];
        lines.extend(landing.reason.iter().map(|it| Line::new(DIM, format!("  {it}"))));
        let item = Item {
            key: landing.id.to_string(),
            team: team.clone(),
            agent: agent(landing),
            is_foreign: false,
            kind: Kind::Landing {
                title: title(landing),
                ready_for: landing.ready_commit.as_ref().map(|_| landing.into.clone()),
            },
        };
        Row { lines, item: Some(item) }
    };
    landings.iter().map(row).collect()
}

fn of_history(History { since, events, more }: &History, team: &Name) -> Vec<Row> {
    let mut rows = Vec::from(heading(Line::new(BOLD, format!("Since {}", local_time(*since)))));
    rows.extend(
        more.then(|| {
            remark("Earlier events are left out. `crewline log --since` has all the mail.")
        }),
    );
    rows.extend(events.is_empty().then(|| remark("Nothing has happened.")));
    rows.extend(events.iter().map(|event| Row {
        lines: vec![
                Line::new(DIM, local_time(event.at))
                    .and(WARNING, if event.foreign { "  foreign" } else { "" })
                    .and(PLAIN, format!("  {}", event.text)),
            ],
        item: Some(Item {
            key: event.id.clone(),
            team: team.clone(),
            agent: None,
            is_foreign: event.foreign,
            kind: Kind::Event,
        }),
    }));
    rows
}
