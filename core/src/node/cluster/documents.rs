//! Finding JSON documents in what a launcher printed: behind labels, in pieces and among other lines.

use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use crate::node::file;
use crate::{Error, Result, limits};

pub(super) const KEEP_LINES_APART: &str = "copy each line whole; if the launcher mixed them, have each host \
    write its own file: `sh -c 'rankplan probe --format json -o $(hostname).json'`";

/// A JSON object, whole or in the making.
#[derive(Default)]
pub(super) struct Document {
    pub json: String,
    /// What the launcher put before each of its lines.
    pub label: String,
    pub first_line: usize,
    /// Whether a space follows each label, as in Open MPI 5.
    is_padded: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Document {
    /// Takes text up to the object's end. Gives the rest, or `None` if the object goes on.
    fn extend<'a>(&mut self, text: &'a str) -> Result<Option<&'a str>> {
        let end = text.bytes().position(|byte| {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth -= 1,
                _ => {}
            }
            self.depth == 0
        });
        let (taken, rest) = text.split_at(end.map_or(text.len(), |end| end + 1));
        limits::enforce(
            (self.json.len() + taken.len()) as u64,
            limits::DESCRIPTION_BYTES,
            "bytes in a probe",
        )?;
        self.json.push_str(taken);
        // A document that is laid out over lines keeps them, for messages. Others were cut anywhere.
        if self.json == "{" || self.json.starts_with("{\n") {
            self.json.push('\n');
        }
        Ok(end.map(|_| rest))
    }

    /// Whether it claims to be one of rankplan's files, unlike the output of `lscpu -J`.
    pub fn is_ours(&self) -> bool {
        self.json.contains(file::ANY_MARK)
    }
}

/// The unfinished documents of one input. Each label has its own, since tasks print at the same time.
#[derive(Default)]
pub(super) struct Documents {
    open: FxHashMap<String, Document>,
    unlabelled: Blocks,
}

type Found<'a> = &'a mut dyn FnMut(Document) -> Result<()>;

impl Documents {
    /// Reads a line, and hands on each document that it completes. Says whether the line was part of one.
    pub fn read(&mut self, line: &str, number: usize, found: Found<'_>) -> Result<bool> {
        if let Some(probes) = self.unlabelled.read(line, number)? {
            for probe in probes {
                let json = String::from_utf8_lossy(&probe.bytes).into_owned();
                found(Document { json, first_line: probe.first_line, ..Document::default() })?;
            }
            return Ok(true);
        }
        // Open MPI 4 tags each piece of a long line, but does not end the line after it.
        let tag_ends = memchr::memmem::find_iter(line.as_bytes(), b"]<stdout>:");
        let (mut start, mut searched, mut is_used) = (0, 0, false);
        for tag_end in tag_ends {
            if let Some(tag) = line[searched..tag_end].rfind('[') {
                is_used |=
                    searched + tag > start && self.read_piece(&line[start..searched + tag], number, found)?;
                start = searched + tag;
            }
            searched = tag_end;
        }
        Ok(self.read_piece(&line[start..], number, found)? || is_used)
    }

    fn read_piece(&mut self, piece: &str, number: usize, found: Found<'_>) -> Result<bool> {
        let (label, mut text) = split_label(piece);
        let mut is_used = false;
        loop {
            let mut document = match self.open.remove(label) {
                Some(open) if !text.trim_start().starts_with(file::OPENING) => {
                    text = text.strip_prefix(' ').filter(|_| open.is_padded).unwrap_or(text);
                    open
                }
                Some(open) if open.is_ours() => return Err(cut_off(open.first_line)),
                _ => {
                    let opens = |&start: &usize| {
                        text[..start].trim().is_empty() || text[start..].contains(file::MARK)
                    };
                    let Some(start) = text.find('{').filter(opens) else { return Ok(is_used) };
                    let is_padded = label.ends_with('>') && text.starts_with(' ');
                    text = &text[start..];
                    Document { label: label.to_owned(), first_line: number, is_padded, ..Document::default() }
                }
            };
            is_used = true;
            match document.extend(text)? {
                Some(rest) => text = rest,
                None => {
                    limits::enforce(self.open.len() as u64, limits::HOSTS, "hosts")?;
                    self.open.insert(label.to_owned(), document);
                    return Ok(true);
                }
            }
            found(document)?;
        }
    }

    /// Fails if a probe was left unfinished.
    pub fn finish(&self) -> Result<()> {
        let unfinished = self.open.values().filter(|document| document.is_ours());
        let lines = unfinished.map(|document| document.first_line).chain(self.unlabelled.unfinished());
        lines.min().map_or(Ok(()), |line| Err(cut_off(line)))
    }
}

fn cut_off(line: usize) -> Error {
    Error::new("the probe that starts here is cut off, or mixed with another")
        .at_line(line)
        .with_hint(KEEP_LINES_APART)
}

/// Parts a line from the label of srun or jsrun (`3: `), pdsh (`n03: `), Open MPI (`[1,3]<stdout>:`) or
/// Hydra (`[3] `).
pub(in crate::node) fn split_label(line: &str) -> (&str, &str) {
    let line_start = line.trim_start();
    let length = line_start.find(|c: char| !c.is_ascii_alphanumeric() && !"._-[],@<>".contains(c));
    let (label, rest) = line_start.split_at(length.unwrap_or(0));
    let text = match label.as_bytes() {
        [] => None,
        [b'[', .., b']'] => rest.strip_prefix(' '),
        [.., b'>'] => rest.strip_prefix(':'),
        _ => rest.strip_prefix(": "),
    };
    text.map_or(("", line), |text| (label, text))
}
