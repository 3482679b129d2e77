//! A page in real Chromium. `tests/clients/page.mjs` has the steps.

use serde_json::{Value, json};

use crate::{Running, World, chromium};

pub struct Page(Running);

impl World {
    #[track_caller]
    pub fn page(&self, url: &str) -> Page {
        let page = Page(self.script("page.mjs").arg(chromium()).spawn());
        page.step(json!(["open", url]));
        page
    }
}

impl Page {
    /// Runs a step, given as an array of its name and arguments, and returns its result.
    #[track_caller]
    pub fn step(&self, step: Value) -> Value {
        self.0.write_line(step.to_string());
        let mut outcome: Value = self.0.read_line().parse().expect("a line of JSON");
        if let Some(error) = outcome["error"].as_str() {
            let shown = outcome["shown"].as_str().unwrap_or_default();
            panic!("{step}: {error}\n{}\nThe page shows:\n{shown}", outcome["complaints"]);
        }
        outcome["result"].take()
    }

    /// Waits until the page shows this text.
    #[track_caller]
    pub fn see(&self, text: &str) {
        self.step(json!(["see", text]));
    }

    /// Waits until the page does not show this text.
    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) {
        self.step(json!(["lose", text]));
    }

    #[track_caller]
    pub fn follow(&self, link: &str) {
        self.step(json!(["click", "link", link]));
    }

    #[track_caller]
    pub fn click(&self, button: &str) {
        self.step(json!(["click", "button", button]));
    }

    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) {
        self.step(json!(["fill", label, text]));
    }

    #[track_caller]
    pub fn wait_for_title(&self, title: &str) {
        self.step(json!(["title", title]));
    }

    pub fn text(&self) -> String {
        self.step(json!(["text"])).as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn evaluate(&self, source: &str) -> Value {
        self.step(json!(["evaluate", source]))
    }
}
