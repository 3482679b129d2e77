//! Reading a plan: a Markdown list in which an item is a task, and its indented text is the detail.

use crewline_protocol::{Code, Error, Result};

/// Returns each task as its title, with any detail on further lines. Items that are ticked are left
/// out, and so is all text outside the list.
pub fn tasks(plan: &str) -> Result<Vec<String>> {
    // Each item's indent, its title, and the lines under it.
    let mut items: Vec<(usize, &str, Vec<&str>)> = Vec::new();
    let (mut is_in_item, mut is_in_fence) = (false, false);
    let plan = plan.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for line in plan.split(['\n', '\r']).map(str::trim_end) {
        let (text, current) = (line.trim_start(), items.last_mut().filter(|_| is_in_item));
        let indent = width(&line[..line.len() - text.len()]);
        match (current, title_of(text)) {
            (Some(item), _) if text.is_empty() || indent >= item.0 + 2 => item.2.push(line),
            _ if text.starts_with("```") || text.starts_with("~~~") => {
                (is_in_item, is_in_fence) = (false, !is_in_fence)
            }
            (_, Some(title)) if !is_in_fence => {
                items.push((indent, title, Vec::new()));
                is_in_item = true;
            }
            // As in Markdown, text right under an item continues it.
            (Some(item), None)
                if item.2.last() != Some(&"") && !text.starts_with(['#', '-', '*', '<']) =>
            {
                item.2.push(line)
            }
            _ => is_in_item = false,
        }
    }
    let task = |(_, title, lines): &(usize, &str, Vec<&str>)| {
        let is_ticked = title.starts_with("[x]") || title.starts_with("[X]");
        let title = title.strip_prefix("[ ]").unwrap_or(title).trim();
        (!is_ticked).then(|| format!("{title}\n{}", dedented(lines)).trim().to_owned())
    };
    let tasks = Vec::from_iter(items.iter().filter_map(task).filter(|task| !task.is_empty()));
    if tasks.is_empty() {
        return Err(Error::new(
            Code::InvalidInput,
            "the plan has no list item that is still to do",
        )
        .hint("Start each task with `- ` or a number, and indent its detail."));
    }
    Ok(tasks)
}

/// Returns the text after a list marker, if the line has one and is no horizontal rule.
fn title_of(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match after_number.len() < line.len() {
        true => after_number.strip_prefix(['.', ')']),
        false => line.strip_prefix(['-', '*', '+', '•']),
    };
    let is_a_rule = line.chars().all(|c| "-* ".contains(c));
    rest.filter(|rest| rest.starts_with(char::is_whitespace) && !is_a_rule).map(str::trim)
}

fn width(indent: &str) -> usize {
    indent.chars().map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

fn dedented(lines: &[&str]) -> String {
    let indent_of = |line: &&str| line.chars().take_while(|c| c.is_whitespace()).count();
    let common = lines.iter().filter(|line| !line.is_empty()).map(indent_of).min().unwrap_or(0);
    Vec::from_iter(lines.iter().map(|line| line.chars().skip(common).collect::<String>()))
        .join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "# Plan\n\nSome words.\n\n- Add coupons\n  One per cart.\n\n  - Not for gifts\n* [x] Done\n  \
        Its detail\n1. [ ] Add shipping\nwrapped\n\n---\n```\n- an example\n```\n10) Print it\n";

    #[test]
    fn items_are_tasks_and_indented_text_is_their_detail() {
        let expected =
            ["Add coupons\nOne per cart.\n\n- Not for gifts", "Add shipping\nwrapped", "Print it"];
        let indented = format!("  {}", PLAN.replace('\n', "\n  "));
        let saved = [
            PLAN.into(),
            format!("\u{feff}{}", PLAN.replace('\n', " \r\n")),
            PLAN.replace("\n  ", "\n\t"),
            PLAN.replace('\n', "\r"),
            indented,
        ];
        for plan in saved {
            assert_eq!(tasks(&plan).unwrap(), expected, "{plan:?}");
        }
    }

    #[test]
    fn plan_with_nothing_to_do_is_refused() {
        for plan in ["", "Add coupons", "- [x] Done", "---"] {
            assert_eq!(tasks(plan).unwrap_err().code, Code::InvalidInput);
        }
    }
}
