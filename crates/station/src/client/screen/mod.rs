//! Reading a known client's screen, and choosing the key that submits a prompt there.

mod input_box;
mod rules;
pub mod seen;
pub mod submit_keys;

pub use self::input_box::{BareBox, FramedBox};
pub use self::rules::ScreenRules;
pub use self::submit_keys::{SubmitKeys, key_name};
