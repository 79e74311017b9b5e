//! Host names: what is allowed in one, and compact storage for a million of them.

use crate::text::quoted;
use crate::{Error, Result, limits};

/// Names go into launchers' files and shell lines unquoted, so only plain ones are accepted.
pub(crate) fn validate_name(name: &str) -> Result<()> {
    require_short_name(name.len())?;
    let problem = match name.chars().find(|&c| !is_name_character(c)) {
        Some(c) => format!("it holds `{c}`"),
        None if name.is_empty() => "it is empty".to_owned(),
        None if name.starts_with('-') => "it starts with `-`".to_owned(),
        None => return Ok(()),
    };
    Err(Error::new(format!("{} is not a host name: {problem}", quoted(name)))
        .with_hint("host names are made of letters, digits, `.`, `-` and `_`"))
}

pub(super) fn require_short_name(bytes: usize) -> Result<()> {
    limits::enforce(bytes as u64, limits::HOST_NAME_BYTES, "bytes in a host name")
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_')
}

/// A list of names in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Names {
    text: String,
    ends: Vec<u32>,
}

impl Names {
    pub(crate) fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(crate) fn get(&self, index: usize) -> &str {
        &self.text[self.start(index)..self.ends[index] as usize]
    }

    pub(crate) fn last(&self) -> Option<&str> {
        self.len().checked_sub(1).map(|index| self.get(index))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        self.text.truncate(self.start(count));
        self.ends.truncate(count);
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut all = Self::default();
        names.into_iter().for_each(|name| all.push(name));
        all
    }
}
