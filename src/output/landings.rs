//! The progress and the results of `work`, `land` and `review`.

use std::collections::HashMap;
use std::io::Write;
use std::time::Instant;

use crewline_protocol::ops::{Landing, LandingStage, LandingStatus, Used, Verdict};
use crewline_protocol::{LandingId, Result, first_words};
use crewline_station::clients::ClientNames;
use unicode_width::UnicodeWidthStr;

use super::status_line::{FRAME, spinner};
use super::text::terminal_height;
use super::{BAD, DIM, GOOD, Output, WARNING, count, inert, listed, terminal_width, truncate};

const MAX_TITLE_COLUMNS: usize = 44;

/// Shows each landing's stage on standard error: redrawn on a terminal, and otherwise a line for each change.
pub struct LandingProgress<'a> {
    output: &'a Output,
    /// What each landing is doing, and since when.
    activities: HashMap<LandingId, (String, Instant)>,
    drawn_lines: usize,
}

impl<'a> LandingProgress<'a> {
    pub fn new(output: &'a Output) -> Self {
        Self { output, activities: HashMap::new(), drawn_lines: 0 }
    }

    /// Shows `landings` for as long as `work` takes.
    pub async fn showing<T>(&mut self, landings: &[Landing], work: impl Future<Output = T>) -> T {
        let redraws = self.output.can_redraw();
        for landing in landings {
            let now = activity(landing);
            if self.activities.get(&landing.id).is_none_or(|(before, _)| *before != now) {
                if !redraws && !self.output.json {
                    self.output.progress(format_args!("{}: {now}", title(landing)));
                }
                self.activities.insert(landing.id, (now, Instant::now()));
            }
        }
        if !redraws {
            return work.await;
        }
        let mut work = std::pin::pin!(work);
        loop {
            self.draw(&self.lines(landings));
            if let Ok(done) = tokio::time::timeout(FRAME, &mut work).await {
                return done;
            }
        }
    }

    fn lines(&self, landings: &[Landing]) -> Vec<String> {
        let (titles, room) = (
            padded(landings.iter().map(title)),
            terminal_height(std::io::stderr()).saturating_sub(2).max(1),
        );
        let mut rows = Vec::from_iter(landings.iter().zip(titles));
        // Lines that scroll off the screen could not be redrawn, so those that are at work come first.
        if rows.len() > room {
            rows.sort_by_key(|(it, _)| (it.status.is_some(), it.stage == LandingStage::Waiting));
        }
        let line = |(landing, title): &(&Landing, String)| {
            let (activity, since) = &self.activities[&landing.id];
            match landing.status {
                Some(status) => format!("{} {title}  {activity}", sign(status)),
                None if landing.stage == LandingStage::Waiting => format!("· {title}  {activity}"),
                None => format!(
                    "{} {title}  {activity}  {}s",
                    spinner(since.elapsed()),
                    since.elapsed().as_secs()
                ),
            }
        };
        let more = (rows.len() > room).then(|| format!("  and {} more", rows.len() - room));
        rows.iter().take(room).map(line).chain(more).collect()
    }

    fn draw(&mut self, lines: &[String]) {
        let up = if self.drawn_lines > 0 {
            format!("\x1b[{}A", self.drawn_lines)
        } else {
            String::new()
        };
        let width = terminal_width(std::io::stderr()) - 1;
        let text: String =
            lines.iter().map(|line| format!("{}\x1b[K\n", truncate(width, line))).collect();
        let _ = write!(std::io::stderr(), "\r{up}{text}\x1b[J");
        self.drawn_lines = lines.len();
    }
}

impl Drop for LandingProgress<'_> {
    fn drop(&mut self) {
        if self.drawn_lines > 0 {
            self.draw(&[]);
        }
    }
}

impl Output {
    /// Prints a line for each landing, what is left to do, and what it all used.
    pub fn landing_results(&self, landings: &[Landing]) -> Result<()> {
        let (titles, clients) =
            (padded(landings.iter().map(title)), padded(landings.iter().map(client)));
        for ((landing, title), client) in landings.iter().zip(titles).zip(clients) {
            let mark = match landing.status {
                Some(status) => {
                    self.paint(if status.is_success() { GOOD } else { BAD }, sign(status))
                }
                None => "·".into(),
            };
            self.print(format_args!("{mark} {title}  {client}  {}", facts(landing).join("  ")))?;
            let findings = landing.findings.iter().map(|it| format!("- {it}"));
            let review = landing
                .summary
                .iter()
                .cloned()
                .chain(findings)
                .filter(|_| landing.status == Some(LandingStatus::ChangesRequested));
            for (style, text) in landing
                .reason
                .iter()
                .cloned()
                .chain(review)
                .map(|it| (DIM, it))
                .chain(landing.warnings.iter().map(|it| (WARNING, it.clone())))
            {
                inert(&text).lines().try_for_each(|line| {
                    self.print(format_args!("    {}", self.paint(style, line)))
                })?;
            }
        }
        let mut used = Used::default();
        landings.iter().filter_map(|it| it.usage.as_ref()).for_each(|more| used += more);
        let landed = landings.iter().filter(|it| it.status == Some(LandingStatus::Landed)).count();
        let rounds = landings.iter().map(|it| it.rounds.len()).sum();
        let fixes = match rounds {
            0 => String::new(),
            _ => format!(", with {} of fixes", count(rounds, "round")),
        };
        self.print(format_args!("{landed} of {} landed{fixes}.{}", landings.len(), usage(&used)))
    }
}

fn usage(used: &Used) -> String {
    if used.turns == 0 {
        return String::new();
    }
    let tokens = used.input_tokens.unwrap_or(0) + used.output_tokens.unwrap_or(0);
    let at_least = |missing: i64| if missing > 0 { "at least " } else { "" };
    let cost = used.cost_usd.map_or("no reported cost".into(), |cost| {
        let decimals = if cost < 0.01 { 4 } else { 2 };
        format!("{}${cost:.decimals$}", at_least(used.without_cost))
    });
    format!(
        " {} used {}{tokens} tokens, for {cost}.",
        count(used.turns as usize, "turn"),
        at_least(used.without_tokens)
    )
}

fn sign(status: LandingStatus) -> char {
    if status.is_success() { '✓' } else { '✗' }
}

fn title(landing: &Landing) -> String {
    let title = landing
        .title
        .clone()
        .or(landing.agent.as_ref().map(ToString::to_string))
        .unwrap_or_default();
    truncate(MAX_TITLE_COLUMNS, &inert(&first_words(&title, 2 * MAX_TITLE_COLUMNS)))
}

fn client(landing: &Landing) -> String {
    landing.client.map(|client| client.label().to_string()).unwrap_or_default()
}

fn padded(texts: impl Iterator<Item = String> + Clone) -> Vec<String> {
    let width = texts.clone().map(|text| text.width()).max().unwrap_or(0);
    texts.map(|text| format!("{text}{}", " ".repeat(width - text.width()))).collect()
}

pub fn activity(landing: &Landing) -> String {
    let agent = landing.agent.as_ref().map_or("its worker", |name| name.as_str());
    match landing.stage {
        _ if landing.status.is_some() => facts(landing).join("  "),
        _ if landing.needs_approval => "waits for you: run `crewline approve`".into(),
        LandingStage::Waiting if !landing.waiting_on.is_empty() => {
            format!("waits on {}", listed(&landing.waiting_on))
        }
        LandingStage::Waiting => "waits for its turn".into(),
        LandingStage::Starting => "starting its worker".into(),
        LandingStage::Working => format!("{agent} is working"),
        LandingStage::Queued => "in the merge queue".into(),
        LandingStage::Checking => "checking".into(),
        LandingStage::Reviewing => format!(
            "{} is reviewing",
            landing.reviewer.as_ref().map_or("an agent", |name| name.as_str())
        ),
        LandingStage::Fixing => match landing.rounds.last() {
            Some(LandingStatus::Conflict) => format!("{agent} is resolving a conflict"),
            Some(LandingStatus::CheckFailed) => format!("{agent} is fixing a failed check"),
            _ => format!("{agent} is making the reviewer's changes"),
        },
        LandingStage::Landing | LandingStage::Cleaning | LandingStage::Done => "landing".into(),
    }
}

/// What is known of a landing's result, in short phrases.
fn facts(landing: &Landing) -> Vec<String> {
    let Some(status) = landing.status else { return vec![activity(landing)] };
    let mut facts = Vec::new();
    if status.is_success() {
        let reviewer = landing.reviewer_client.map(|it| it.label()).or(landing.reviewer.clone());
        facts.push(if landing.is_checked { "check passed" } else { "not checked" }.into());
        facts.push(
            reviewer
                .filter(|_| landing.verdict == Some(Verdict::Approve))
                .map_or("not reviewed".into(), |it| format!("approved by {it}")),
        );
    }
    facts.push(
        landing
            .commit
            .as_ref()
            .map_or(status.as_str().replace('_', " "), |commit| format!("{commit:.7}")),
    );
    let times = |cause| landing.rounds.iter().filter(|it| **it == cause).count();
    let how_often = |what: &str, times| {
        if times == 1 { format!("{what} once") } else { format!("{what} {times} times") }
    };
    let causes = [
        (LandingStatus::Conflict, "had a conflict"),
        (LandingStatus::CheckFailed, "check failed"),
        (LandingStatus::ChangesRequested, "changes requested"),
    ];
    let rounds = Vec::from_iter(
        causes
            .into_iter()
            .filter(|it| times(it.0) > 0)
            .map(|(cause, what)| how_often(what, times(cause))),
    );
    facts.extend((!rounds.is_empty()).then(|| format!("({})", rounds.join(", "))));
    facts
}
