//! A message's Markdown as HTML that can do nothing.
//!
//! No tag or attribute comes from the text: what it has of HTML is shown as text, a link leads
//! only to the web, and an image becomes a link, so that reading a message fetches nothing.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

/// Of the first `most_bytes` of `text`.
pub fn html(text: &str, most_bytes: usize) -> String {
    let end = (0..=most_bytes.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
    let (start, mut rendered) = (&text[..end], String::new());
    if start.starts_with("diff --git ") {
        let block = Tag::CodeBlock(CodeBlockKind::Fenced("diff".into()));
        let events =
            [Event::Start(block), Event::Text(start.into()), Event::End(TagEnd::CodeBlock)];
        html::push_html(&mut rendered, events.into_iter());
    } else {
        let (parser, mut links) = (
            Parser::new_ext(start, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH),
            Vec::new(),
        );
        html::push_html(&mut rendered, parser.filter_map(|event| harmless(event, &mut links)));
    }
    if end < text.len() {
        rendered += &format!("<p><em>{} more bytes are not shown.</em></p>", text.len() - end);
    }
    rendered
}

/// `links` has, for each link that is open, whether it was kept.
fn harmless<'a>(event: Event<'a>, links: &mut Vec<bool>) -> Option<Event<'a>> {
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
            links.push(is_kept);
            let title = dest_url.clone();
            is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            links.pop()?.then_some(Event::End(TagEnd::Link))?
        }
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
            ("[a](javascript:b()) [c](/ui/)", "<p>a c</p>\n"),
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
    fn a_long_text_is_cut_between_characters_and_says_so() {
        assert_eq!(html("重试", 4), "<p>重</p>\n<p><em>3 more bytes are not shown.</em></p>");
    }
}
