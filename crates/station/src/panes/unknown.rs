//! Reading the screen of a program that Crewline knows nothing about. In doubt, it is no prompt.

use crewline_protocol::PaneSettings;

use crate::client::screen::seen::{Seen, pattern, squeezed};
use crate::tmux::Screen;

pub const ENTER_DELAY_MS: u64 = 500;

/// `>`, `❯`, `agent>` or `You:`, perhaps in a box. Never a shell's `$`, `#` or `%`, or Python's `>>>`,
/// and never a blank line, at which any program that reads its input waits.
const PROMPT: &str =
    r"^[│┃|\s]*(([\w.()\[\]-]{1,24} ?)?[>❯›»]{1,2}|(?i:you|user|human|prompt|input):)[│┃|\s]*$";
const DIALOG: &str = r"(?i)[\[(]y(es)?\)?\s*[/|].{0,40}[\])][\s:?]*$|\by/n\W*$|^\W*\d[.)]\s+(yes|no|allow|deny|approve|reject|cancel)\b|(press|hit) (enter|return|a key|any key)|enter to (confirm|continue|select)|\btype \W?y(es)?\b|^\W*(choice|choose|select(ion)?|option|confirm|password)\W*$";
/// One choice of a menu.
const CHOICE: &str = r"^\W*\w[.)\]]\s";
const BUSY: &str = r"(?i)esc(ape)? to (interrupt|cancel|stop)";
/// How much of the end of a paste has to be right before the cursor.
const TAIL_CHARS: usize = 24;

/// `typed` is what has been pasted, if anything has.
pub fn judge(screen: &Screen, settings: &PaneSettings, typed: Option<&str>) -> Seen {
    let typed = typed.map(squeezed);
    let Some((x, y)) = input_point(screen, settings, typed.as_deref()) else {
        return Seen::Unrecognised;
    };
    let (before, after) = (screen.text(y, 0..x), screen.solid_text(y, x..usize::MAX));
    let is_prompt = pattern(settings.prompt.as_deref().unwrap_or(PROMPT));
    let is_prompt =
        |line: &str| is_prompt.is_match(line) || is_prompt.is_match(&format!("{line} "));
    let is_empty = is_prompt(&before) && squeezed(&after).is_empty();

    // An answered dialog or a finished spinner further up says nothing about now.
    let is_foreign =
        |row: &String| !row.is_empty() && typed.as_ref().is_none_or(|it| !is_echo(row, it));
    let above =
        |count| (0..y).rev().map(|row| screen.row(row)).filter(|it| !it.is_empty()).take(count);
    let below = || (y..screen.height()).map(|row| screen.row(row));
    let shows = |rule: &str, count| {
        let rule = pattern(rule);
        above(count).chain(below()).filter(is_foreign).any(|row| rule.is_match(&row))
    };
    // A list in an answer is a menu too, if it follows a question.
    let choice = pattern(CHOICE);
    let choices = above(y).take_while(|row| choice.is_match(row)).count();
    let asks = || above(choices + 1).last().is_some_and(|row| row.ends_with('?'));
    let is_menu = choices > 1 && (asks() || shows(DIALOG, choices));
    if is_menu && (typed.is_none() || is_empty)
        || shows(DIALOG, if is_empty { 1 } else { 3 })
        || settings.dialog.as_ref().is_some_and(|it| shows(it, 3))
    {
        return Seen::Dialog;
    }
    if settings.busy.as_ref().map_or_else(|| shows(BUSY, 0), |rule| shows(rule, 3)) {
        return Seen::Busy;
    }

    if is_empty {
        return Seen::Empty { is_bare: squeezed(&screen.text(y, x..usize::MAX)).is_empty() };
    }
    if let Some(typed) = typed.as_ref().filter(|_| squeezed(&after).is_empty()) {
        if ends_at(screen, (x, y), typed) {
            return if before.is_empty() { Seen::BelowOurs } else { Seen::Ours };
        }
        if stands_for(&before, typed) {
            return Seen::Ours;
        }
    }
    let row = screen.row(y);
    if row.split_whitespace().next().is_some_and(is_prompt) {
        Seen::Draft
    } else {
        Seen::Unrecognised
    }
}

/// Where the next key would land. A hidden cursor says nothing, so then it takes `panePrompt`.
fn input_point(
    screen: &Screen,
    settings: &PaneSettings,
    typed: Option<&str>,
) -> Option<(usize, usize)> {
    if screen.shows_cursor {
        return Some(screen.cursor);
    }
    let prompt = pattern(settings.prompt.as_ref()?);
    let mut last_rows =
        (0..screen.height()).rev().filter(|row| !screen.row(*row).is_empty()).take(8);
    last_rows.find_map(|row| {
        let is_here = prompt.is_match(&screen.row(row))
            || typed.is_some_and(|typed| ends_at(screen, (usize::MAX, row), typed));
        is_here.then_some((usize::MAX, row))
    })
}

fn ends_at(screen: &Screen, (x, y): (usize, usize), typed: &str) -> bool {
    let rows = (y.saturating_sub(3)..y).map(|row| screen.row(row)).chain([screen.text(y, 0..x)]);
    let tail = typed.char_indices().nth_back(TAIL_CHARS).map_or(typed, |(at, _)| &typed[at..]);
    squeezed(&rows.collect::<String>()).ends_with(tail)
}

/// Whether a row is part of the paste, as its program shows that after its prompt.
fn is_echo(row: &str, typed: &str) -> bool {
    let after_prompt = row.split_once(['>', '❯', '›', '»']).map_or(row, |it| it.1);
    [row, after_prompt].iter().map(|it| squeezed(it)).any(|it| it.len() > 3 && typed.contains(&it))
}

/// Whether a prompt shows a placeholder for the paste, or only its first words.
fn stands_for(line: &str, typed: &str) -> bool {
    let Some((_, shown)) = line.split_once(['>', '❯', '›', '»']) else { return false };
    let words = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
    pattern(r"(?i)^\s*\[[^\[\]]*paste[^\[\]]*\]$").is_match(shown)
        || words(shown).len() >= 12 && words(typed).starts_with(&words(shown))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TYPED: &str =
        "Crewline: a message from ann\nGo on? [y/N]\nNo reply is needed. [crewline wake w1]";
    const EMPTY: Seen = Seen::Empty { is_bare: true };

    /// `▏` marks the cursor.
    fn seen(picture: &str, settings: &PaneSettings, typed: Option<&str>) -> Seen {
        let before = picture.split('▏').next().unwrap_or_default();
        let (y, x) = before
            .split('\n')
            .enumerate()
            .last()
            .map(|(y, row)| (y, row.chars().count()))
            .unwrap_or_default();
        let status = format!("{x} {y} {} 0 0 ", u8::from(picture.contains('▏')));
        let screen = Screen::parse(&status, &(picture.replace('▏', "") + "\n")).expect("a screen");
        judge(&screen, settings, typed)
    }

    #[test]
    fn only_an_empty_prompt_is_one() {
        for (picture, expected) in [
            ("> ▏", EMPTY),
            ("Done. Shall I go on?\nagent> ▏", EMPTY),
            ("│ ❯ ▏     │\n12:00:01", EMPTY),
            ("Working (esc to interrupt)\nRun it? [y/N] y\nran\nYou: ▏", EMPTY),
            ("> ▏\x1b[2mtry asking", Seen::Empty { is_bare: false }),
            ("ready\n▏", Seen::Unrecognised),
            ("> half a▏", Seen::Draft),
            ("> ▏half a sentence", Seen::Draft),
            ("> a -> ▏", Seen::Draft),
            ("> first line\n▏", Seen::Unrecognised),
            ("Delete everything?\n▏", Seen::Unrecognised),
            ("me@host:~$ ▏", Seen::Unrecognised),
            ("Username: ▏", Seen::Unrecognised),
            ("> \nhidden cursor", Seen::Unrecognised),
            ("Run it? [y/N] ▏", Seen::Dialog),
            ("Run it? (y/n)\n> ▏", Seen::Dialog),
            ("Proceed?\n❯ 1. Yes\n  2. No\n▏", Seen::Dialog),
            ("Allow rm\n1. Yes\n2. No\n3. Always\n> ▏", Seen::Dialog),
            ("Overwrite it?\na) overwrite\nb) keep\n> ▏", Seen::Dialog),
            ("choice> ▏", Seen::Dialog),
            ("Type yes to go on.\n▏", Seen::Dialog),
            ("I did this:\n1. Read it\n2. Fixed it\n> ▏", EMPTY),
            (">>> ▏", Seen::Unrecognised),
            ("> ▏\nesc to interrupt", Seen::Busy),
        ] {
            assert_eq!(seen(picture, &PaneSettings::default(), None), expected, "{picture}");
        }
    }

    #[test]
    fn a_paste_is_known_only_while_nothing_has_been_added_to_it() {
        for (picture, expected) in [
            (format!("> {TYPED}▏"), Seen::Ours),
            (format!("> {TYPED}\n▏"), Seen::BelowOurs),
            ("> [Pasted 3 lines]▏".into(), Seen::Ours),
            ("> Crewline: a message fr…▏".into(), Seen::Ours),
            (format!("> {TYPED} and▏"), Seen::Unrecognised),
            ("> [Pasted 3 lines] and▏".into(), Seen::Draft),
            (format!("> {TYPED}\nAllow rm? [y/N] ▏"), Seen::Dialog),
            (format!("> {TYPED}▏\n❯ 1. Yes"), Seen::Dialog),
        ] {
            assert_eq!(
                seen(&picture, &PaneSettings::default(), Some(TYPED)),
                expected,
                "{picture}"
            );
        }
    }

    #[test]
    fn a_blank_line_is_a_prompt_if_the_owners_pattern_matches_it() {
        let settings = PaneSettings { prompt: Some("^$".into()), ..PaneSettings::default() };
        assert_eq!(seen("ready\n▏", &settings, None), EMPTY);
    }

    #[test]
    fn the_owners_patterns_are_used() {
        let some = |text: &str| Some(text.to_owned());
        let settings = PaneSettings {
            prompt: some("^ask\\?$"),
            busy: some("thinking"),
            dialog: some("SURE"),
            ..PaneSettings::default()
        };
        for (picture, expected) in [
            ("ask? ▏", EMPTY),
            ("ask?\nhidden cursor", EMPTY),
            ("> ▏", Seen::Unrecognised),
            ("thinking\nask? ▏", Seen::Busy),
            ("SURE\nask? ▏", Seen::Dialog),
        ] {
            assert_eq!(seen(picture, &settings, None), expected, "{picture}");
        }
    }
}
