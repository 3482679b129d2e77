//! The formatting within a line: code spans, bold text and links to the web.

use std::collections::HashMap;
use std::ops::Range;

use crewline_protocol::is_display_control;

/// How far ahead to search for the end of bold text.
const MAX_LOOKAHEAD_BYTES: usize = 300;

pub struct CodeSpan {
    /// The span's range, including its backticks.
    pub whole: Range<usize>,
}

/// Finds a line's code spans. A run of backticks is closed by the next run of the same length.
pub fn code_spans(line: &str) -> Vec<CodeSpan> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut().filter(|run| run.end == at) {
            Some(run) => run.end += 1,
            None => runs.push(at..at + 1),
        }
    }
    let mut next_of_length = HashMap::new();
    let pairs = runs.iter().rev().map(|run| (run, next_of_length.insert(run.len(), run.end)));
    let mut spans: Vec<CodeSpan> = Vec::new();
    for (run, end) in Vec::from_iter(pairs).into_iter().rev() {
        let is_free = spans.last().is_none_or(|span| span.whole.end <= run.start);
        spans.extend(end.filter(|_| is_free).map(|end| CodeSpan { whole: run.start..end }));
    }
    spans
}

pub fn inline(line: &str) -> String {
    let (mut html, mut at, mut spans) = (String::new(), 0, code_spans(line).into_iter().peekable());
    while let Some(next) = line[at..].chars().next() {
        while spans.next_if(|span| span.whole.start < at).is_some() {}
        let (before, rest) = line.split_at(at);
        let starts_a_word =
            before.chars().next_back().is_none_or(|c| c.is_whitespace() || "(\"!".contains(c));
        // The backticks stay visible, because in a command they are substitution.
        let code = spans.next_if(|span| span.whole.start == at).map(|CodeSpan { whole }| {
            (format!("<code>{}</code>", escape(&line[whole.clone()])), whole.len())
        });
        let marked = || starts_a_word.then(|| bold(rest))?;
        match code.or_else(marked).or_else(|| bare_link(rest)) {
            Some((formatted, length)) => {
                html += &formatted;
                at += length;
            }
            None => {
                push_escaped(&mut html, next);
                at += next.len_utf8();
            }
        }
    }
    html
}

/// Renders bold text at the start of `text`. The stars must enclose whole words and no other star,
/// which rules out a glob's `**` next to a slash.
fn bold(text: &str) -> Option<(String, usize)> {
    let (inner, _) = lookahead(text.strip_prefix("**")?).split_once('*')?;
    let after = text[2 + inner.len()..].strip_prefix("**")?;
    let is_whole = inner.starts_with(|c: char| c.is_alphanumeric() || c == '`')
        && inner.ends_with(|c: char| c.is_alphanumeric() || "`.:?!)".contains(c))
        && inner.matches('`').count() % 2 == 0
        && after
            .trim_start_matches(['.', ',', ':', ';', '?', '!', ')', '"'])
            .chars()
            .next()
            .is_none_or(char::is_whitespace);
    is_whole.then(|| (format!("<strong>{}</strong>", inline(inner)), inner.len() + 4))
}

fn bare_link(text: &str) -> Option<(String, usize)> {
    let url = web_address(text)?.trim_end_matches(['.', ',', ':', ';', '?', '!']);
    Some((format!("<a href=\"{0}\">{0}</a>", escape(url)), url.len()))
}

/// Returns the URL at the start of `text`. An unmatched closing bracket is not part of the URL.
fn web_address(text: &str) -> Option<&str> {
    let host = text.strip_prefix("https://").or(text.strip_prefix("http://"))?;
    let mut depth = 0;
    let is_past_the_end = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || !c.is_ascii_graphic() || "<>\"'`".contains(c)
    };
    let url = &text[..text.find(is_past_the_end).unwrap_or(text.len())];
    host.starts_with(|c: char| c.is_ascii_alphanumeric()).then_some(url)
}

fn lookahead(text: &str) -> &str {
    crewline_protocol::limits::start_of(text, MAX_LOOKAHEAD_BYTES)
}

pub fn escape(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    text.chars().for_each(|c| push_escaped(&mut html, c));
    html
}

/// Appends `c`, escaped for HTML. Invisible and text-reordering characters are shown as `\uXXXX`.
fn push_escaped(html: &mut String, c: char) {
    match c {
        '&' => *html += "&amp;",
        '<' => *html += "&lt;",
        '>' => *html += "&gt;",
        '"' => *html += "&quot;",
        _ if is_display_control(c) || is_misplaced_joiner(c, html) => {
            *html += &format!("<mark>\\u{:04x}</mark>", u32::from(c))
        }
        _ => html.push(c),
    }
}

/// Whether `c` is a zero-width joiner or non-joiner after ASCII. Emoji and some scripts need these,
/// but in a path or command they only hide.
fn is_misplaced_joiner(c: char, before: &str) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}')
        && before.chars().next_back().is_none_or(|it| it.is_ascii())
}
