//! The message of a landed commit.

use std::path::Path;

use crewline_protocol::ops::{LandingProgress, LandingState};
use crewline_protocol::{ClientId, Name, first_words, is_display_control, limits};

use crate::git::credentials;

const MAX_SUBJECT_CHARS: usize = 72;
const MAX_BODY_BYTES: usize = 2000;
const SUBJECT_PREFIX: &str = "Subject:";

/// Takes a new subject from any answer, and the body from the answer to the task.
pub fn take_from_answer(answer: &str, progress: &mut LandingProgress) {
    let (subjects, lines): (Vec<_>, Vec<_>) =
        answer.lines().partition(|line| line.starts_with(SUBJECT_PREFIX));
    let subject =
        subjects.last().map(|line| first_words(&line[SUBJECT_PREFIX.len()..], limits::NOTE_CHARS));
    progress.subject = subject.filter(|it| !it.is_empty()).or(progress.subject.take());
    if progress.rounds.is_empty() && progress.body.is_none() {
        progress.body = Some(limits::start_of(lines.join("\n").trim(), MAX_BODY_BYTES).to_owned());
    }
}

/// Composes the message from the task, or else from the `own` commit messages of its author.
pub fn compose(state: &LandingState, own: &[String]) -> String {
    let (first, rest) = own.first().map(|it| it.split_once('\n').unwrap_or((it, ""))).unzip();
    let title = state.title.as_deref();
    let title = if state.task.is_some() { title.or(first) } else { first.or(title) };
    let name = state.author.as_ref().map_or("an agent", |(_, name)| name.as_str());
    let fallback = format!("Land the work of {name}");
    let subject = [state.progress.subject.as_deref(), title]
        .into_iter()
        .flatten()
        .find(|it| is_publishable(it))
        .unwrap_or(&fallback);

    let subjects =
        || own.iter().map(|it| format!("* {}\n", it.lines().next().unwrap_or_default())).collect();
    let of_commits = if own.len() > 1 { subjects() } else { rest.unwrap_or_default().to_owned() };
    let body = state.progress.body.clone().unwrap_or(of_commits);
    let short = first_words(subject, MAX_SUBJECT_CHARS);
    let whole = Some(first_words(subject, limits::NOTE_CHARS)).filter(|whole| *whole != short);
    let parts = [Some(short), whole, Some(without_trailers(&body)).filter(|it| is_publishable(it))];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

fn is_publishable(text: &str) -> bool {
    !text.trim().is_empty() && credentials::check_text(Path::new("COMMIT_EDITMSG"), text).is_none()
}

/// Drops control characters, and lines that would pass for a sign-off or for one of Crewline's trailers.
fn without_trailers(body: &str) -> String {
    let is_trailer = |line: &str| {
        let key = line.split_once(':').map(|(key, _)| key.trim().to_lowercase());
        key.is_some_and(|key| key.starts_with("crewline-") || key.ends_with("-by"))
    };
    let lines = body
        .lines()
        .map(|line| line.replace(is_display_control, ""))
        .filter(|line| !is_trailer(line));
    Vec::from_iter(lines).join("\n").trim().to_owned()
}

/// The trailers that say who wrote the commit, what checked it, and who reviewed it.
pub fn trailers(state: &LandingState, check: Option<&str>, is_reviewed: bool) -> Vec<String> {
    let agent = |name: &Name, client: Option<ClientId>| {
        client.map_or(name.to_string(), |client| format!("{name} ({client})"))
    };
    let reviewer =
        state.review.as_ref().filter(|_| is_reviewed).map(|it| agent(&it.reviewer, it.client));
    let check = check.map(|command| {
        if is_publishable(command) {
            first_words(command, limits::NOTE_CHARS)
        } else {
            "passed".into()
        }
    });
    let trailers = [
        ("Agent", state.author.as_ref().map(|(_, name)| agent(name, state.client))),
        ("Task", state.task.map(|task| task.to_string())),
        ("Check", check.or(Some("waived".into()))),
        ("Reviewer", reviewer.or(Some("waived".into()))),
    ];
    trailers
        .into_iter()
        .filter_map(|(key, value)| Some(format!("Crewline-{key}: {}", value?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crewline_protocol::{LandingId, TaskId};

    use super::*;

    fn state(title: Option<&str>, answer: Option<&str>) -> LandingState {
        let mut progress = LandingProgress::default();
        answer.iter().for_each(|answer| take_from_answer(answer, &mut progress));
        let (task, title) = (title.map(|_| TaskId(1)), title.map(str::to_owned));
        let (job, author, client, started_reviewer, review) = Default::default();
        LandingState {
            id: LandingId(1),
            revision: 0,
            progress,
            task,
            title,
            job,
            author,
            client,
            started_reviewer,
            review,
        }
    }

    #[test]
    fn author_cannot_forge_trailers() {
        let answer = "Adds\u{1b} coupons.\n\nReviewed-by: A Maintainer\ncrewline-reviewer : x\n";
        assert_eq!(
            compose(&state(Some("Add coupons"), Some(answer)), &[]),
            "Add coupons\n\nAdds coupons."
        );
    }

    #[test]
    fn author_can_change_the_subject() {
        let state = state(Some("Add coupons"), Some("Subject: feat: coupons\nDone."));
        assert_eq!(compose(&state, &[]), "feat: coupons\n\nDone.");
    }

    #[test]
    fn body_with_a_key_is_left_out() {
        let answer = format!("It uses ghp_{}.", "a1B2c3D4e5F6".repeat(3));
        assert_eq!(compose(&state(Some("Add coupons"), Some(&answer)), &[]), "Add coupons");
    }

    #[test]
    fn own_commits_give_the_message_of_work_with_no_task() {
        let own = ["Fix retries\n\nThey overflowed.", "Add a test"].map(String::from);
        assert_eq!(compose(&state(None, None), &own[..1]), own[0]);
        assert_eq!(compose(&state(None, None), &own), "Fix retries\n\n* Fix retries\n* Add a test");
    }
}
