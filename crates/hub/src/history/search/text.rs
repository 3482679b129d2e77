//! Matching a search against a message body, in any writing system.
//!
//! Matching ignores word boundaries, since Chinese has no spaces and code joins words together. A
//! term matches wherever it occurs, after both sides are folded.

use crewline_protocol::{Code, Error, Result, limits};
use unicode_normalization::char::decompose_compatible;

use crate::store::Gram;

/// The length of an excerpt. A shorter body is shown whole.
const EXCERPT_BYTES: usize = 320;
/// How much of an excerpt comes before its first match.
const LEAD_BYTES: usize = 80;
/// The maximum number of grams in a query. More would barely narrow the search.
const MAX_GRAMS: usize = 24;

/// The folded terms of a search, all of which must occur.
#[derive(Clone)]
pub struct Terms(Vec<String>);

impl Terms {
    pub fn parse(text: &str) -> Result<Self> {
        if text.chars().nth(limits::SEARCH_CHARS).is_some() {
            let cause = format!("a search can have at most {} characters", limits::SEARCH_CHARS);
            return Err(Error::new(Code::InvalidInput, cause));
        }
        let terms: Vec<_> = fold(text).split_whitespace().map(str::to_owned).collect();
        if terms.is_empty() {
            return Err(Error::new(Code::InvalidInput, "the search is empty")
                .hint("Give the text to find."));
        }
        Ok(Self(terms))
    }

    /// Returns grams that every match contains. There are none if every term is under three bytes.
    ///
    /// The grams cover each term and overlap only at its end, since each gram is an index list to
    /// read.
    pub fn grams(&self) -> Vec<Gram> {
        let runs = self.0.iter().map(|term| term.as_bytes().windows(3));
        let all = distinct(runs.flat_map(|runs| runs.clone().step_by(3).chain(runs.last())));
        all.iter().copied().step_by(all.len().div_ceil(MAX_GRAMS).max(1)).collect()
    }

    /// If `body` matches, returns an excerpt and the ranges of the terms within it.
    pub fn find(&self, body: &str) -> Option<(String, Vec<[usize; 2]>)> {
        let folded = fold(body);
        let firsts: Option<Vec<_>> = self.0.iter().map(|term| folded.find(term)).collect();
        let first = firsts?.into_iter().min()?;
        if body.len() <= EXCERPT_BYTES {
            return Some((body.to_owned(), self.highlights(body)));
        }
        let from = sources(body).nth(first)?[0].saturating_sub(LEAD_BYTES);
        let boundary = |at: usize| (at..body.len()).find(|&at| body.is_char_boundary(at));
        let (from, to) = (boundary(from)?, boundary(from + EXCERPT_BYTES));
        let cut = |is_cut| if is_cut { "…" } else { "" };
        let part = &body[from..to.unwrap_or(body.len())];
        let shifted =
            self.highlights(part).into_iter().map(|it| it.map(|at| at + cut(from > 0).len()));
        Some((format!("{}{part}{}", cut(from > 0), cut(to.is_some())), shifted.collect()))
    }

    /// Returns the ranges of the terms in `text`, sorted, with adjacent ranges merged.
    fn highlights(&self, text: &str) -> Vec<[usize; 2]> {
        let (folded, sources) = (fold(text), sources(text).collect::<Vec<_>>());
        let found = self.0.iter().flat_map(|term| folded.match_indices(term));
        let mut spans: Vec<_> =
            found.map(|(at, term)| [sources[at][0], sources[at + term.len() - 1][1]]).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, last| {
            let touches = next[0] <= last[1];
            last[1] = if touches { last[1].max(next[1]) } else { last[1] };
            touches
        });
        spans
    }
}

/// Returns each distinct run of three bytes in the folded text that contains no whitespace.
///
/// Three bytes are three ASCII letters, or one Chinese character.
pub fn grams(text: &str) -> Vec<Gram> {
    distinct(fold(text).split_whitespace().flat_map(|word| word.as_bytes().windows(3)))
}

fn distinct<'a>(runs: impl Iterator<Item = &'a [u8]>) -> Vec<Gram> {
    let mut grams: Vec<_> = runs.map(|it| Gram::from_be_bytes([0, it[0], it[1], it[2]])).collect();
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// Lowercases the text, and normalizes characters that have several forms, such as é, ﬁ or Ａ.
///
/// The index holds grams of folded text, so a change here needs a migration that empties the index.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    text.chars().for_each(|c| fold_char(c, |c| folded.push(c)));
    folded
}

fn fold_char(c: char, mut emit: impl FnMut(char)) {
    // Uppercase first, since some capitals have two lowercase forms: σ and ς, or ss and ß.
    decompose_compatible(c, |c| c.to_uppercase().flat_map(char::to_lowercase).for_each(&mut emit));
}

/// For each byte of the folded text, the span of the character that it came from.
fn sources(text: &str) -> impl Iterator<Item = [usize; 2]> {
    text.char_indices().flat_map(|(at, c)| {
        let mut bytes = 0;
        fold_char(c, |folded| bytes += folded.len_utf8());
        std::iter::repeat_n([at, at + c.len_utf8()], bytes)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(search: &str, body: &str) -> Option<String> {
        let (mut excerpt, highlights) = Terms::parse(search).unwrap().find(body)?;
        for [from, to] in highlights.into_iter().rev() {
            excerpt.insert(to, '»');
            excerpt.insert(from, '«');
        }
        Some(excerpt)
    }

    #[test]
    fn highlights_refer_to_original_text() {
        for (search, body, expected) in [
            ("RETRY", "Retrying the retry", "«Retry»ing the «retry»"),
            ("重试", "请检查重试逻辑", "请检查«重试»逻辑"),
            ("c++ a.b(", "In C++, call a.b(1)", "In «C++», call «a.b(»1)"),
            ("strasse", "Die Straße", "Die «Straße»"),
            ("cafe\u{301}", "İn CAFÉ", "İn «CAFÉ»"),
            ("api", "ＡＰＩ", "«ＡＰＩ»"),
            ("abc bcd", "abcde", "«abcd»e"),
        ] {
            assert_eq!(marked(search, body).as_deref(), Some(expected));
        }
        assert_eq!(marked("a.b", "a b, axb"), None);
        assert_eq!(marked("one two", "only one"), None);
    }

    #[test]
    fn excerpt_surrounds_first_match() {
        let excerpt = marked("needle", &format!("{0}NEEDLE{0}", "字ß".repeat(500))).unwrap();
        assert!(excerpt.starts_with('…') && excerpt.ends_with('…') && excerpt.len() < 350);
        assert!(excerpt.contains("字ß«NEEDLE»字ß"), "{excerpt}");
    }

    #[test]
    fn index_finds_every_match() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet = ['a', 'B', ' ', '.', 'ß', 'É', '\u{301}', '字', '각', '´', '🦀', '\0'];
        for _ in 0..500 {
            let chars: Vec<_> = (0..40).filter_map(|_| random.choice(alphabet)).collect();
            let (body, from) = (String::from_iter(&chars), random.usize(..30));
            let search = String::from_iter(&chars[from..from + random.usize(1..10)]) + " a";
            let terms = Terms::parse(&search).unwrap();
            assert!(terms.find(&(body.clone() + "a")).is_some(), "{search:?} in {body:?}");
            assert!(terms.grams().iter().all(|gram| grams(&body).contains(gram)));
        }
    }
}
