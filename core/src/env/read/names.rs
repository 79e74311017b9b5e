//! Telling variables' names from other words.

use crate::env::catalogue;

/// The name that starts a text, and what follows it.
pub(super) fn leading(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    (length > 0 && !text.as_bytes()[0].is_ascii_digit()).then(|| text.split_at(length))
}

pub(super) fn is_valid(name: &str) -> bool {
    leading(name).is_some_and(|(_, rest)| rest.is_empty())
}

/// `NAME=value`, cut at the first `=`.
pub(super) fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = leading(text)?;
    Some((name, rest.strip_prefix('=')?))
}

/// A name whose first word is in capitals, such as `HOME` or `OMPI_MCA_pml`.
pub(super) fn is_conventional(name: &str) -> bool {
    let first_word = name.split('_').find(|word| !word.is_empty()).unwrap_or_default();
    is_valid(name)
        && first_word.bytes().any(|byte| byte.is_ascii_uppercase())
        && !first_word.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// A name that stands for a variable even among other words, unlike `INFO` or `GPU`.
pub(super) fn is_unmistakable(name: &str) -> bool {
    is_conventional(name) && (name.contains('_') || catalogue::is_known(name))
}

/// Whether what follows `NAME=` is a value and then a sentence about it, as in "NCCL_DEBUG=INFO shows more".
pub(super) fn is_talked_about(name: &str, value: &str) -> bool {
    let is_word = |word: &&str| {
        let word = word.trim_start_matches('(').trim_end_matches(['.', ',', '!', '?', ':', ')']);
        !word.is_empty() && word.chars().all(|c| c.is_alphabetic() || c == '\'')
    };
    value.contains(' ')
        && catalogue::is_one_word(name)
        && value.split(' ').skip(1).filter(is_word).count() >= if value.contains(" (") { 1 } else { 2 }
}
