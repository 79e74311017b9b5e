//! Sizes that several directives give together: LSF's slots and span, and the parts of a heterogeneous job.

/// What the directives ask for, for one part of a job.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Part {
    pub nodes: Option<Amount>,
    /// Tasks or slots.
    pub tasks: Option<Amount>,
    pub tasks_per_node: Option<Amount>,
}

/// `None` inside is a range or an expression.
type Amount = Option<u32>;

pub(super) fn amount(text: &str) -> Amount {
    text.trim().parse().ok().filter(|&count| count > 0)
}

impl Part {
    /// LSF's `span[ptile=8]` or `span[hosts=1]`, among other requirements.
    pub fn read_span(&mut self, requirements: &str) {
        let Some((_, rest)) = requirements.split_once("span[") else { return };
        // In `4*{...} + 8*{...}`, a span holds for some of the slots only.
        match rest
            .split(']')
            .next()
            .and_then(|span| span.split_once('='))
            .filter(|_| !requirements.contains('{'))
        {
            Some((key, count)) if key.trim() == "ptile" => self.tasks_per_node = Some(amount(count)),
            Some((key, count)) if key.trim() == "hosts" => self.nodes = Some(amount(count)),
            _ => {}
        }
    }

    fn node_count(&self) -> Option<u32> {
        self.nodes.unwrap_or_else(|| match self.tasks.unwrap_or(Some(1))? {
            1 => Some(1),
            tasks => Some(tasks.div_ceil(self.tasks_per_node??)),
        })
    }

    fn task_count(&self) -> Option<u32> {
        self.tasks.unwrap_or_else(|| self.node_count()?.checked_mul(self.tasks_per_node.unwrap_or(Some(1))?))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    finished: Vec<Part>,
    pub(super) part: Part,
}

impl Request {
    pub(super) fn start_part(&mut self) {
        self.finished.push(std::mem::take(&mut self.part));
    }

    pub fn is_heterogeneous(&self) -> bool {
        !self.finished.is_empty()
    }

    /// Whether it asks for what may be spread over several nodes.
    pub fn is_parallel(&self) -> bool {
        self.is_heterogeneous() || self.part.tasks.is_some_and(|tasks| tasks != Some(1))
    }

    pub fn nodes(&self) -> Option<u32> {
        self.sum(Part::node_count)
    }

    pub fn tasks(&self) -> Option<u32> {
        self.sum(Part::task_count)
    }

    fn sum(&self, count: fn(&Part) -> Option<u32>) -> Option<u32> {
        self.finished.iter().chain([&self.part]).try_fold(0u32, |sum, part| sum.checked_add(count(part)?))
    }
}
