//! The variables of one process.

use std::collections::BTreeMap;

use crate::{Error, Result};

/// The environment of one process, live or from a dump.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variables {
    values: BTreeMap<String, (String, Option<usize>)>,
}

impl Variables {
    /// Reads a dump. Where it holds several ranks, this is the first of them.
    pub fn parse(dump: &str) -> Result<Self> {
        let mut values = BTreeMap::new();
        for (line, number) in crate::text::clean(dump).lines().zip(1..) {
            if let Some((name, value)) = line.split_once('=') {
                values.insert(name.to_owned(), (value.to_owned(), Some(number)));
            }
        }
        if values.is_empty() {
            return Err(Error::new("the text holds no variables").with_hint("paste the output of `env`"));
        }
        Ok(Self { values })
    }

    /// The value of a variable, if it is set and known.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|(value, _)| value.as_str())
    }

    /// The line of the dump that sets a variable.
    pub fn line(&self, name: &str) -> Option<usize> {
        self.values.get(name).and_then(|(_, line)| *line)
    }

    /// Names and known values, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, (value, _))| (name.as_str(), value.as_str()))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Variables {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self { values: pairs.into_iter().map(|(name, value)| (name.into(), (value.into(), None))).collect() }
    }
}
