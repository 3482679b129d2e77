//! A message's Markdown as HTML that can do nothing.
//!
//! No tag or attribute comes from the text: what it has of HTML is shown as text, a link leads
//! only to the web, and an image becomes a link, so that reading a message fetches nothing.

use std::ops::Range;

use pulldown_cmark::{
    CodeBlockKind, CowStr, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html,
};

/// Of the first `most_bytes` of `text`.
pub fn html(text: &str, most_bytes: usize) -> String {
    let (start, mut rendered) =
        (crewline_protocol::limits::start_of(text, most_bytes), String::new());
    let (prose, diff) = start.split_at(bare_diff_at(start).unwrap_or(start.len()));
    let parser = Parser::new_ext(prose, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let mut links = Vec::new();
    let events = parser.into_offset_iter().map(|(event, place)| literal(event, prose, place));
    html::push_html(&mut rendered, events.flat_map(|event| harmless(event, &mut links)));
    if !diff.is_empty() {
        let block = Tag::CodeBlock(CodeBlockKind::Fenced("diff".into()));
        let events = [Event::Start(block), Event::Text(diff.into()), Event::End(TagEnd::CodeBlock)];
        html::push_html(&mut rendered, events.into_iter());
    }
    if start.len() < text.len() {
        rendered +=
            &format!("<p><em>{} more bytes are not shown.</em></p>", text.len() - start.len());
    }
    rendered
}

/// Where a diff begins that no fence comes before. As Markdown its signs would be bullets.
fn bare_diff_at(text: &str) -> Option<usize> {
    let mut at = 0;
    for line in
        text.split_inclusive('\n').take_while(|it| !it.contains("```") && !it.contains("~~~"))
    {
        let names_files = line.starts_with("--- ") && text[at + line.len()..].starts_with("+++ ");
        if names_files || line.starts_with("diff --git ") || line.starts_with("@@ -") {
            return Some(at);
        }
        at += line.len();
    }
    None
}

/// Agents write `__init__` and `2*3*4` bare, and mean no emphasis by them.
fn literal<'a>(event: Event<'a>, text: &'a str, place: Range<usize>) -> Event<'a> {
    let marks = match event {
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
        _ => return event,
    };
    let (before, rest) = text.split_at(place.start);
    let is_code = rest.starts_with("__") || before.ends_with(|it: char| it.is_ascii_alphanumeric());
    rest.get(..marks).filter(|_| is_code).map_or(event, |marks| Event::Text(marks.into()))
}

/// `links` has, for each link that is open, its destination if that is to be shown as text.
fn harmless<'a>(event: Event<'a>, links: &mut Vec<Option<CowStr<'a>>>) -> Option<Event<'a>> {
    Some(match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // Agents break lines where they mean to.
        Event::SoftBreak => Event::HardBreak,
        // A peer's heading is no heading of the page.
        Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
            level: HeadingLevel::H3,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H3)),
        // Its alignments would be inline styles, which the page's policy forbids.
        Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
        Event::Start(
            Tag::Link { link_type, dest_url, id, .. } | Tag::Image { link_type, dest_url, id, .. },
        ) => {
            let is_kept = ["https://", "http://"].iter().any(|it| dest_url.starts_with(it));
            links.push((!is_kept).then(|| dest_url.clone()));
            let title = dest_url.clone();
            is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
        }
        Event::End(TagEnd::Link | TagEnd::Image) => match links.pop()? {
            Some(destination) => Event::Text(format!(" ({destination})").into()),
            None => Event::End(TagEnd::Link),
        },
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::html;

    #[test]
    fn nothing_in_the_text_becomes_a_tag_a_script_or_a_fetch() {
        for (text, rendered) in [
            ("<script>a()</script>", "<pre><code>&lt;script&gt;a()&lt;/script&gt;</code></pre>\n"),
            ("a <img src=x onerror=b()>", "<p>a &lt;img src=x onerror=b()&gt;</p>\n"),
            ("[a](javascript:b()) [c](/ui/)", "<p>a (javascript:b()) c (/ui/)</p>\n"),
            (
                "![a](https://b.example/)",
                "<p><a href=\"https://b.example/\" title=\"https://b.example/\">a</a></p>\n",
            ),
            (
                "```\"><b>\na\n```",
                "<pre><code class=\"language-&quot;&gt;&lt;b&gt;\">a\n</code></pre>\n",
            ),
        ] {
            assert_eq!(html(text, 100), rendered);
        }
    }

    #[test]
    fn code_that_is_written_bare_keeps_its_signs() {
        assert_eq!(
            html("__init__.py, 2*3*4, **a**", 100),
            "<p>__init__.py, 2*3*4, <strong>a</strong></p>\n"
        );
        let diff = "--- a\n+++ b\n- c\n+ d";
        let shown = format!("<p>So:</p>\n<pre><code class=\"language-diff\">{diff}</code></pre>\n");
        assert_eq!(html(&format!("So:\n{diff}"), 100), shown);
    }

    #[test]
    fn a_long_text_is_cut_between_characters_and_says_so() {
        assert_eq!(html("重试", 4), "<p>重</p>\n<p><em>3 more bytes are not shown.</em></p>");
    }
}
