//! Reading the screen of an unknown program. A doubtful screen is never treated as a prompt.

use crewline_protocol::PaneSettings;

use crate::client::screen::seen::{ScreenState, pattern, without_layout};
use crate::tmux::Screen;

pub const ENTER_DELAY_MS: u64 = 500;

/// Matches a prompt such as `>`, `❯`, `agent>` or `You:`, perhaps in a box. It never matches a
/// shell's `$`, `#` or `%`, Python's `>>>`, or a blank line, where any program that reads input
/// waits.
const PROMPT: &str =
    r"^[│┃|\s]*(([\w.()\[\]-]{1,24} ?)?[>❯›»]{1,2}|(?i:you|user|human|prompt|input):)[│┃|\s]*$";
const DIALOG: &str = r"(?i)[\[(]y(es)?\)?\s*[/|].{0,40}[\])][\s:?]*$|\by/n\W*$|^\W*\d[.)]\s+(yes|no|allow|deny|approve|reject|cancel)\b|(press|hit) (enter|return|a key|any key)|enter to (confirm|continue|select)|\btype \W?y(es)?\b|^\W*(choice|choose|select(ion)?|option|confirm|password)\W*$";
/// One choice of a menu.
const CHOICE: &str = r"^\W*\w[.)\]]\s";
const BUSY: &str = r"(?i)esc(ape)? to (interrupt|cancel|stop)";
/// How much of the end of a paste has to be right before the cursor.
const TAIL_CHARS: usize = 24;

/// Classifies the screen. `typed` is the text that has been pasted, if any.
pub fn judge(screen: &Screen, settings: &PaneSettings, typed: Option<&str>) -> ScreenState {
    let typed = typed.map(without_layout);
    let Some((x, y)) = input_point(screen, settings, typed.as_deref()) else {
        return ScreenState::Unrecognised;
    };
    let (before, after) = (screen.text(y, 0..x), screen.solid_text(y, x..usize::MAX));
    let is_prompt = pattern(settings.prompt.as_deref().unwrap_or(PROMPT));
    let is_prompt =
        |line: &str| is_prompt.is_match(line) || is_prompt.is_match(&format!("{line} "));
    let is_empty = is_prompt(&before) && without_layout(&after).is_empty();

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
    // A list in an answer also counts as a menu, if it follows a question.
    let choice = pattern(CHOICE);
    let choices = above(y).take_while(|row| choice.is_match(row)).count();
    let asks = || above(choices + 1).last().is_some_and(|row| row.ends_with('?'));
    let is_menu = choices > 1 && (asks() || shows(DIALOG, choices));
    if is_menu && (typed.is_none() || is_empty)
        || shows(DIALOG, if is_empty { 1 } else { 3 })
        || settings.dialog.as_ref().is_some_and(|it| shows(it, 3))
    {
        return ScreenState::Dialog;
    }
    if settings.busy.as_ref().map_or_else(|| shows(BUSY, 0), |rule| shows(rule, 3)) {
        return ScreenState::Busy;
    }

    if is_empty {
        return ScreenState::Empty {
            is_bare: without_layout(&screen.text(y, x..usize::MAX)).is_empty(),
        };
    }
    if let Some(typed) = typed.as_ref().filter(|_| without_layout(&after).is_empty()) {
        if ends_at(screen, (x, y), typed) {
            return if before.is_empty() { ScreenState::BelowOurs } else { ScreenState::Ours };
        }
        if shows_paste_placeholder(&before, typed) {
            return ScreenState::Ours;
        }
    }
    let row = screen.row(y);
    if row.split_whitespace().next().is_some_and(is_prompt) {
        ScreenState::Draft
    } else {
        ScreenState::Unrecognised
    }
}

/// Returns where the next key would land. With a hidden cursor, this needs the `panePrompt`
/// setting.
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
    without_layout(&rows.collect::<String>()).ends_with(tail)
}

/// Whether a row is the program's echo of part of the paste, perhaps after a prompt.
fn is_echo(row: &str, typed: &str) -> bool {
    let after_prompt = row.split_once(['>', '❯', '›', '»']).map_or(row, |it| it.1);
    [row, after_prompt]
        .iter()
        .map(|it| without_layout(it))
        .any(|it| it.len() > 3 && typed.contains(&it))
}

/// Whether a prompt shows a placeholder for the paste, or only its first words.
fn shows_paste_placeholder(line: &str, typed: &str) -> bool {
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
    const EMPTY: ScreenState = ScreenState::Empty { is_bare: true };

    /// `▏` marks the cursor.
    fn seen(picture: &str, settings: &PaneSettings, typed: Option<&str>) -> ScreenState {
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
    fn screens_are_classified() {
        for (picture, expected) in [
            ("> ▏", EMPTY),
            ("Done. Shall I go on?\nagent> ▏", EMPTY),
            ("│ ❯ ▏     │\n12:00:01", EMPTY),
            ("Working (esc to interrupt)\nRun it? [y/N] y\nran\nYou: ▏", EMPTY),
            ("> ▏\x1b[2mtry asking", ScreenState::Empty { is_bare: false }),
            ("ready\n▏", ScreenState::Unrecognised),
            ("> half a▏", ScreenState::Draft),
            ("> ▏half a sentence", ScreenState::Draft),
            ("> a -> ▏", ScreenState::Draft),
            ("> first line\n▏", ScreenState::Unrecognised),
            ("Delete everything?\n▏", ScreenState::Unrecognised),
            ("me@host:~$ ▏", ScreenState::Unrecognised),
            ("Username: ▏", ScreenState::Unrecognised),
            ("> \nhidden cursor", ScreenState::Unrecognised),
            ("Run it? [y/N] ▏", ScreenState::Dialog),
            ("Run it? (y/n)\n> ▏", ScreenState::Dialog),
            ("Proceed?\n❯ 1. Yes\n  2. No\n▏", ScreenState::Dialog),
            ("Allow rm\n1. Yes\n2. No\n3. Always\n> ▏", ScreenState::Dialog),
            ("Overwrite it?\na) overwrite\nb) keep\n> ▏", ScreenState::Dialog),
            ("choice> ▏", ScreenState::Dialog),
            ("Type yes to go on.\n▏", ScreenState::Dialog),
            ("I did this:\n1. Read it\n2. Fixed it\n> ▏", EMPTY),
            (">>> ▏", ScreenState::Unrecognised),
            ("> ▏\nesc to interrupt", ScreenState::Busy),
        ] {
            assert_eq!(seen(picture, &PaneSettings::default(), None), expected, "{picture}");
        }
    }

    #[test]
    fn paste_is_recognised_only_if_unmodified() {
        for (picture, expected) in [
            (format!("> {TYPED}▏"), ScreenState::Ours),
            (format!("> {TYPED}\n▏"), ScreenState::BelowOurs),
            ("> [Pasted 3 lines]▏".into(), ScreenState::Ours),
            ("> Crewline: a message fr…▏".into(), ScreenState::Ours),
            (format!("> {TYPED} and▏"), ScreenState::Unrecognised),
            ("> [Pasted 3 lines] and▏".into(), ScreenState::Draft),
            (format!("> {TYPED}\nAllow rm? [y/N] ▏"), ScreenState::Dialog),
            (format!("> {TYPED}▏\n❯ 1. Yes"), ScreenState::Dialog),
        ] {
            assert_eq!(
                seen(&picture, &PaneSettings::default(), Some(TYPED)),
                expected,
                "{picture}"
            );
        }
    }

    #[test]
    fn custom_prompt_can_match_blank_line() {
        let settings = PaneSettings { prompt: Some("^$".into()), ..PaneSettings::default() };
        assert_eq!(seen("ready\n▏", &settings, None), EMPTY);
    }

    #[test]
    fn custom_patterns_are_used() {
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
            ("> ▏", ScreenState::Unrecognised),
            ("thinking\nask? ▏", ScreenState::Busy),
            ("SURE\nask? ▏", ScreenState::Dialog),
        ] {
            assert_eq!(seen(picture, &settings, None), expected, "{picture}");
        }
    }
}
