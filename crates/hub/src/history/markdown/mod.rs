//! Renders a message's Markdown as inert HTML, without losing any of its text.
//!
//! Agents write paths, globs, commands and logs unquoted, and CommonMark would drop characters from
//! them. So this supports only formatting that cannot be confused with such text: fences, tables,
//! `##` headings, code spans, `**bold**` and web links. Everything else, including lists and
//! quotes, is shown as written. No tag or attribute comes from the text, and viewing a message
//! fetches nothing.

mod diff;
mod inline;

use self::inline::{escape, inline};

/// Renders the first `max_bytes` of `text` as HTML.
pub fn html(text: &str, max_bytes: usize) -> String {
    let start = crewline_protocol::limits::start_of(text, max_bytes);
    let (lines, mut html) = (Vec::from_iter(start.lines()), String::new());
    let (mut at, mut is_in_a_paragraph) = (0, false);
    while let Some(line) = lines.get(at) {
        let block = block(&lines[at..]);
        let is_prose = block.is_none() && !line.trim().is_empty();
        html += match (is_in_a_paragraph, is_prose) {
            (true, true) => "\n",
            (true, false) => "</p>",
            (false, true) => "<p>",
            (false, false) => "",
        };
        is_in_a_paragraph = is_prose;
        let (rendered, length) = block.unwrap_or_else(|| (inline(line.trim_end()), 1));
        html += &rendered;
        at += length;
    }
    html += if is_in_a_paragraph { "</p>" } else { "" };
    if start.len() < text.len() {
        html += &format!("<p><em>{} more bytes are not shown.</em></p>", text.len() - start.len());
    }
    html
}

/// Renders the block that starts at the first line, if there is one, and returns its line count.
fn block(lines: &[&str]) -> Option<(String, usize)> {
    let bare_diff = || diff::length(lines).map(|length| (code("diff", &lines[..length]), length));
    fence(lines)
        .or_else(bare_diff)
        .or_else(|| table(lines))
        .or_else(|| Some((heading(lines[0])?, 1)))
}

fn fence(lines: &[&str]) -> Option<(String, usize)> {
    let opening = lines[0].trim();
    let language = opening.trim_start_matches('`');
    let ticks = opening.len() - language.len();
    if ticks < 3 || language.contains('`') {
        return None;
    }
    // A more indented fence is content, such as a context line of a diff.
    let indent = |line: &str| line.len() - line.trim_start().len();
    let closes = |line: &&str| {
        let marks = line.trim();
        marks.len() >= ticks
            && marks.bytes().all(|it| it == b'`')
            && indent(line) <= indent(lines[0])
    };
    let length = lines[1..].iter().position(closes).unwrap_or(lines.len() - 1);
    // Anything after the backticks other than a language's name is kept as the first line.
    let is_a_name = language.chars().all(|c| c.is_ascii_alphanumeric() || "+-#".contains(c));
    let html =
        if is_a_name { code(language, &lines[1..=length]) } else { code("", &lines[..=length]) };
    Some((html, length + 2))
}

fn code(language: &str, lines: &[&str]) -> String {
    let class =
        if language.is_empty() { String::new() } else { format!(" class=\"language-{language}\"") };
    format!("<pre><code{class}>{}</code></pre>", escape(&lines.join("\n")))
}

/// Renders a heading. A single `#` does not count, since it also starts a shell comment or a root
/// prompt.
fn heading(line: &str) -> Option<String> {
    let (marks, title) = line.split_once(' ')?;
    let is_a_heading = (2..=6).contains(&marks.len()) && marks.bytes().all(|it| it == b'#');
    // Always use `h3`, so that a peer's heading never looks like one of the page's own.
    (is_a_heading && !title.trim().is_empty()).then(|| format!("<h3>{}</h3>", inline(title)))
}

/// Renders a table. A row keeps all of its cells, even if the header has fewer.
fn table(lines: &[&str]) -> Option<(String, usize)> {
    let is_a_row = |line: &&&str| line.trim_start().starts_with('|');
    let is_a_rule = |line: &&&str| line.contains("--") && line.chars().all(|c| "|-: ".contains(c));
    let header = lines.first().filter(is_a_row)?;
    lines.get(1).filter(is_a_row).filter(is_a_rule)?;
    let row = |line: &str, tag: &str| {
        let cells =
            cells(line).into_iter().map(|it| format!("<{tag}>{}</{tag}>", inline(it.trim())));
        format!("<tr>{}</tr>", String::from_iter(cells))
    };
    let rows = Vec::from_iter(lines[2..].iter().take_while(is_a_row).map(|line| row(line, "td")));
    Some((format!("<table>{}{}</table>", row(header, "th"), rows.concat()), rows.len() + 2))
}

/// Splits a row at each pipe that is not in a code span, after a backslash, or part of `||`.
fn cells(row: &str) -> Vec<&str> {
    let (row, mut cells, mut start) = (row.trim(), Vec::new(), 1);
    let mut spans = inline::code_spans(row).into_iter().peekable();
    for (at, _) in row.match_indices('|').skip(1) {
        while spans.next_if(|span| span.whole.end <= at).is_some() {}
        let is_text = spans.peek().is_some_and(|span| span.whole.contains(&at))
            || row[..at].ends_with(['\\', '|'])
            || row[at + 1..].starts_with('|');
        if !is_text {
            cells.push(&row[start..at]);
            start = at + 1;
        }
    }
    cells.extend(Some(&row[start..]).filter(|rest| !rest.is_empty()));
    cells
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::html;

    /// Returns the text that a browser shows for `html`.
    fn shown(html: &str) -> String {
        let text = html.split('<').map(|part| part.split_once('>').map_or(part, |it| it.1));
        let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
        entities.iter().fold(String::from_iter(text), |text, (from, to)| text.replace(from, to))
    }

    #[test]
    fn text_cannot_inject_markup() {
        for (text, rendered) in [
            ("<script>a()</script>", "<p>&lt;script&gt;a()&lt;/script&gt;</p>"),
            ("[a](javascript:b()) [c](/ui/)", "<p>[a](javascript:b()) [c](/ui/)</p>"),
            (
                "![a](https://b.example/)",
                r#"<p>![a](<a href="https://b.example/">https://b.example/</a>)</p>"#,
            ),
            ("http://a/\"onclick=b", r#"<p><a href="http://a/">http://a/</a>&quot;onclick=b</p>"#),
            ("```\"><b>", "<pre><code>```&quot;&gt;&lt;b&gt;</code></pre>"),
            (
                "a\u{200d}\u{e0041} 👩\u{200d}💻",
                "<p>a<mark>\\u200d</mark><mark>\\ue0041</mark> 👩\u{200d}💻</p>",
            ),
            ("rm \u{202e}txt.a\u{1b}", "<p>rm <mark>\\u202e</mark>txt.a<mark>\\u001b</mark></p>"),
        ] {
            assert_eq!(html(text, 100), rendered);
        }
    }

    #[test]
    fn real_formatting_is_rendered() {
        for (text, rendered) in [
            (
                "## A `b`\r\n**c**: ``d`e``\r\n\r\n- f",
                "<h3>A <code>`b`</code></h3><p><strong>c</strong>: <code>``d`e``</code></p><p>- f</p>",
            ),
            (
                "See (https://a.example/b_(c)).",
                r#"<p>See (<a href="https://a.example/b_(c)">https://a.example/b_(c)</a>).</p>"#,
            ),
            ("```diff\n ```\n-a\n```", "<pre><code class=\"language-diff\"> ```\n-a</code></pre>"),
            ("```sh\n**a**\n```\nb", "<pre><code class=\"language-sh\">**a**</code></pre><p>b</p>"),
            (
                "| a |\n|---|\n| `b | c` | d || e |",
                "<table><tr><th>a</th></tr><tr><td><code>`b | c`</code></td><td>d || e</td></tr></table>",
            ),
        ] {
            assert_eq!(html(text, 100), rendered);
        }
    }

    #[test]
    fn bare_diff_ends_at_prose() {
        let diff = "--- a\n+++ b\n@@ -1,3 +1,3 @@\n c\n\n-d\n+e";
        for prose in ["\n\n- A note", "\nA note"] {
            let rendered = html(&format!("So:\n{diff}{prose}"), 100);
            let code = format!("<pre><code class=\"language-diff\">{diff}</code></pre>");
            assert_eq!(rendered, format!("<p>So:</p>{code}<p>{}</p>", prose.trim()));
        }
    }

    #[test]
    fn paths_globs_and_logs_lose_no_characters() {
        let known = r#"build/*/cache/* C:\work\.git \\host\share\* ~/a:~/b src/**/*.rs **/test/** *.rs *test* __init__.py
            _a_b_ [ERROR]: a[i](x) [x] 2*3*4 a**b**c x**2 &amp; &#35; <T> <a@b.c> 1. 7) - + * > # --- === ~~~ ~~a~~ \ \* \|
            $(a) ${b:-c} 'd' "e" 2>&1 || | https://a.example/?b=*&c=_d_ !important `pwd`/a `b.o'
            [a](https://b.example/c)"#;
        let known = Vec::from_iter(known.split_whitespace());
        let parts = [
            "a", "7", "字", "*", "**", "_", "~", "\\", ".", "-", "[", "]", "(", ")", "<", "&", "#",
            "!", ":",
        ];
        let mut random = Rng::with_seed(1);
        for _ in 0..3000 {
            let mut word = || match random.bool() {
                true => random.choice(&known).unwrap().to_string(),
                false => {
                    (0..random.usize(1..6))
                        .map(|_| random.choice(parts).unwrap())
                        .collect::<String>()
                        + "/"
                }
            };
            let mut line = || Vec::from_iter((0..4).map(|_| word())).join(" ");
            let (first, second) = (line(), line());
            let lines = format!("{first}\n  {second}");
            assert_eq!(shown(&html(&lines, 1000)), lines);
            // The same text within each kind of real formatting.
            for (text, kept) in [
                (format!("```\n{lines}\n```"), &lines),
                (format!("## {first}"), &first),
                (format!("| a |\n|--|\n| ``` {first} ``` |"), &first),
            ] {
                assert!(shown(&html(&text, 1000)).contains(kept), "{text}");
            }
        }
    }

    #[test]
    fn long_text_is_truncated_at_char_boundary() {
        assert_eq!(html("重试", 4), "<p>重</p><p><em>3 more bytes are not shown.</em></p>");
    }
}
