//! The state of the live view, and what each key does to it.

use crewline_protocol::ops::Remedy;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::actions::Action;
use super::line::Line;
use super::rows::{Item, Kind, Row};
use crate::output::PLAIN;

#[derive(Default)]
pub struct View {
    pub rows: Vec<Row>,
    /// The key of the selected row. If that row goes, nothing is selected, so that no key hits its neighbour.
    selected: Option<String>,
    /// The first line of the list that is on the screen.
    pub scroll: usize,
    pub page: Option<Page>,
    pub prompt: Option<Prompt>,
    /// The result of the last action.
    pub status: Line,
    /// Why the rows are out of date.
    pub failure: Option<Line>,
    /// The lines that the list or a page has room for.
    pub height: usize,
}

/// A text that fills the screen, such as a request, a diff or a transcript.
pub struct Page {
    pub item: Item,
    pub lines: Vec<Line>,
    /// `lines`, as wrapped to a width.
    pub wrapped: (usize, Vec<Line>),
    pub scroll: usize,
    /// Whether the page shows a request for a permission.
    pub is_request: bool,
    /// How many of the wrapped lines have been on the screen, with none skipped.
    pub shown: usize,
    /// The line to scroll to when the page is first drawn.
    pub first_line: usize,
}

impl Page {
    pub fn new(item: Item, lines: Vec<Line>) -> Self {
        Self {
            item,
            lines,
            wrapped: Default::default(),
            scroll: 0,
            is_request: false,
            shown: 0,
            first_line: 0,
        }
    }
}

/// A line that the person types for an action.
#[derive(Clone)]
pub struct Prompt {
    pub action: Action,
    pub item: Item,
    pub text: String,
}

impl Prompt {
    pub fn question(&self) -> String {
        let agent = self.item.agent.as_deref().unwrap_or_default();
        if let (Action::Land, Kind::Landing { title, ready_for: Some(branch) }) =
            (self.action, &self.item.kind)
        {
            return format!("Land {title:.40} on {branch}? [y/N] ");
        }
        match self.action {
            Action::Stop => format!("Stop {agent}? [y/N] "),
            Action::Deny => format!("Deny {agent}. Reason, or Enter for none: "),
            Action::Answer => format!("Answer {agent}: "),
            _ => format!("To {agent}: "),
        }
    }
}

/// What a key leads to, beyond a change of the view.
pub enum Effect {
    Quit,
    Run(Prompt),
}

impl View {
    pub fn new(rows: Vec<Row>) -> Self {
        let selected = rows.iter().find_map(|row| Some(row.item.as_ref()?.key.clone()));
        Self { rows, selected, ..Self::default() }
    }

    pub fn is_selected(&self, row: &Row) -> bool {
        row.item.as_ref().is_some_and(|item| Some(&item.key) == self.selected.as_ref())
    }

    pub fn target(&self) -> Option<&Item> {
        let selected = || self.rows.iter().find(|row| self.is_selected(row))?.item.as_ref();
        self.page.as_ref().map(|page| &page.item).or_else(selected)
    }

    /// The keys that act on the selected row or the open page, with their labels.
    pub fn keys(&self) -> Vec<(char, &'static str, Action)> {
        let Some(item) = self.target() else { return Vec::new() };
        let mut keys = match &item.kind {
            Kind::Approval(_) if self.page.as_ref().is_some_and(|page| page.is_request) => {
                vec![('y', "approve", Action::Approve), ('n', "deny", Action::Deny)]
            }
            Kind::Approval(_) => vec![('n', "deny", Action::Deny)],
            Kind::Need(need) => match need.remedy {
                Remedy::Reply => vec![('a', "answer", Action::Answer)],
                Remedy::Read => vec![('m', "mark read", Action::MarkRead)],
                Remedy::Resume => vec![('r', "resume", Action::Resume)],
                Remedy::Poke => vec![('w', "wake", Action::Wake)],
                Remedy::SetBudget | Remedy::Window => Vec::new(),
            },
            Kind::Agent if item.is_foreign => vec![('a', "write", Action::Send)],
            Kind::Agent => vec![('a', "write", Action::Send), ('r', "resume", Action::Resume)],
            Kind::Landing { ready_for: Some(_), .. } => vec![('l', "land", Action::Land)],
            Kind::Landing { .. } | Kind::Event => Vec::new(),
        };
        let is_agent = |address: &str| address.rsplit('/').next() != Some("crewline");
        if item.agent.as_deref().is_some_and(is_agent) && !item.is_foreign {
            keys.extend([
                ('s', "stop", Action::Stop),
                ('d', "diff", Action::Diff),
                ('t', "transcript", Action::Transcript),
                ('g', "go to pane", Action::Jump),
            ]);
        }
        keys
    }

    /// Adds pasted text to the prompt. Elsewhere it is dropped, so that its letters are not taken for keys.
    pub fn paste(&mut self, text: &str) {
        if let Some(prompt) = self.prompt.as_mut().filter(|it| !it.action.needs_confirming()) {
            prompt.text += &text.replace("\r\n", "\n").replace('\r', "\n");
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        let has_control = key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match (key.code, self.prompt.as_mut()) {
            (KeyCode::Char('c'), None) if has_control => return Some(Effect::Quit),
            (KeyCode::Char('c'), Some(_)) if has_control => self.prompt = None,
            (KeyCode::Char('u'), Some(prompt)) if has_control => prompt.text.clear(),
            _ if has_control => {}
            (code, Some(_)) => return self.type_into_prompt(code),
            (code, None) => return self.command(code),
        }
        None
    }

    fn type_into_prompt(&mut self, key: KeyCode) -> Option<Effect> {
        let mut prompt = self.prompt.take()?;
        match key {
            _ if prompt.action.needs_confirming() => {
                return matches!(key, KeyCode::Char('y' | 'Y')).then_some(Effect::Run(prompt));
            }
            KeyCode::Esc => return None,
            KeyCode::Enter if prompt.action == Action::Deny || !prompt.text.trim().is_empty() => {
                return Some(Effect::Run(prompt));
            }
            KeyCode::Backspace => drop(prompt.text.pop()),
            KeyCode::Char(c) => prompt.text.push(c),
            _ => {}
        }
        self.prompt = Some(prompt);
        None
    }

    fn command(&mut self, key: KeyCode) -> Option<Effect> {
        let screenful = self.height.max(1) as isize;
        self.status = Line::default();
        match key {
            KeyCode::Char('q') if self.page.is_none() => return Some(Effect::Quit),
            KeyCode::Char('q') | KeyCode::Esc => self.page = None,
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::PageUp => self.move_by(-screenful),
            KeyCode::PageDown | KeyCode::Char(' ') => self.move_by(screenful),
            KeyCode::Home => self.move_by(isize::MIN),
            KeyCode::End => self.move_by(isize::MAX),
            KeyCode::Enter if self.page.is_none() => return self.start(Action::Open),
            KeyCode::Char(c) => return self.start(self.keys().iter().find(|it| it.0 == c)?.2),
            _ => {}
        }
        None
    }

    fn start(&mut self, action: Action) -> Option<Effect> {
        let prompt = Prompt { action, item: self.target()?.clone(), text: String::new() };
        match action {
            Action::Approve
                if self
                    .page
                    .as_ref()
                    .is_none_or(|page| page.shown < page.wrapped.1.len().max(1)) =>
            {
                self.status =
                    Line::new(PLAIN, "The request goes on below. Scroll to its end first.");
            }
            Action::Answer | Action::Send | Action::Deny | Action::Stop | Action::Land => {
                self.prompt = Some(prompt)
            }
            _ => return Some(Effect::Run(prompt)),
        }
        None
    }

    fn move_by(&mut self, steps: isize) {
        if let Some(page) = &mut self.page {
            page.scroll = page.scroll.saturating_add_signed(steps);
            return;
        }
        let keys = Vec::from_iter(self.rows.iter().filter_map(|row| Some(&row.item.as_ref()?.key)));
        let next = match keys.iter().position(|key| Some(*key) == self.selected.as_ref()) {
            Some(index) => index.saturating_add_signed(steps),
            None if steps == isize::MAX => usize::MAX,
            None => 0,
        };
        self.selected = keys.get(next).or(keys.last()).map(|key| key.to_string());
    }
}
