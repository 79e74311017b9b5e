//! A machine's `/sys` and `/proc`. Each `@path` line starts a file, and `@path>target` is a link.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use rankplan_core::node::{Files, Node, Process};

#[derive(Default)]
struct Tree<'a> {
    files: BTreeMap<&'a str, &'a str>,
    links: Vec<(&'a str, &'a str)>,
}

impl Files for Tree<'_> {
    fn read(&self, path: &str) -> Option<String> {
        self.files.get(self.resolve(path)?.as_str()).map(|&text| text.to_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let folder = self.resolve(folder).unwrap_or_default() + "/";
        let paths = self.files.keys().chain(self.links.iter().map(|(link, _)| link));
        let names: BTreeSet<_> =
            paths.filter_map(|path| path.strip_prefix(&folder)?.split('/').next()).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    fn resolve(&self, path: &str) -> Option<String> {
        let follow = |&(link, target): &(&str, &str)| {
            let rest = path.strip_prefix(link).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{target}{rest}"))
        };
        Some(self.links.iter().find_map(follow).unwrap_or_else(|| path.to_owned()))
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (variables, entries) = text.split_once("\n@").unwrap_or((text, ""));
    let mut tree = Tree::default();
    for entry in entries.split("\n@") {
        let (path, content) = entry.split_once('\n').unwrap_or((entry, ""));
        match path.split_once('>') {
            Some(link) => tree.links.push(link),
            None => drop(tree.files.insert(path, content)),
        }
    }
    let mut process = Process::default();
    process.variables = variables.lines().filter_map(|line| line.split_once('=')).collect();
    if let Ok(node) = Node::probe(&tree, &process) {
        rankplan_fuzz::draw(&node.report());
        assert_eq!(Node::parse(&node.to_json()).unwrap().cores(), node.cores());
    }
});
