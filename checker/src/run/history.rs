//! Which group an epoch belongs to, and whether that group has published it.
//!
//! A launch may have a group for each byte. Most are like the one before, and those take no memory.

use std::collections::VecDeque;

/// Groups that follow each other and are alike.
#[derive(Clone, Copy)]
struct Series {
    /// The first epoch and the number of the first group.
    start: u32,
    number: u64,
    /// How many epochs each group has, and in how many of them what it did has been published by a later atomic.
    epochs: u32,
    published: u32,
}

impl Series {
    /// A group that is still running.
    fn open(start: u32, number: u64) -> Series {
        Series { start, number, epochs: u32::MAX, published: 0 }
    }
}

pub struct History {
    ended: VecDeque<Series>,
    running: Series,
}

impl History {
    pub fn new() -> History {
        History { ended: VecDeque::new(), running: Series::open(0, 0) }
    }

    /// Ends the running group, and forgets the oldest series if there are more than `most`.
    pub fn begin_group(&mut self, number: u64, start: u32, most: usize) {
        let last = std::mem::replace(&mut self.running, Series::open(start, number));
        let last = Series { epochs: start - last.start, ..last };
        let is_like = |series: &Series| (series.epochs, series.published) == (last.epochs, last.published);
        if number > 0 && !self.ended.back().is_some_and(is_like) {
            if self.ended.len() >= most {
                self.ended.pop_front();
            }
            self.ended.push_back(last);
        }
    }

    /// Forgets every group that has ended, and has the running one start at another epoch.
    pub fn restart(&mut self, start: u32) {
        self.ended.clear();
        self.running = Series::open(start, self.running.number);
    }

    /// Notes that the running group has published what it did before an epoch.
    pub fn publish(&mut self, epoch: u32) {
        self.running.published = epoch - self.running.start;
    }

    /// The first epoch of the running group.
    #[inline]
    pub fn group_start(&self) -> u32 {
        self.running.start
    }

    /// The other questions may be asked only of an epoch that it remembers.
    #[inline]
    pub fn remembers(&self, epoch: u32) -> bool {
        epoch >= self.ended.front().unwrap_or(&self.running).start
    }

    pub fn group_of(&self, epoch: u32) -> u64 {
        let series = self.series_of(epoch);
        series.number + u64::from((epoch - series.start) / series.epochs)
    }

    pub fn is_published(&self, epoch: u32) -> bool {
        let series = self.series_of(epoch);
        (epoch - series.start) % series.epochs < series.published
    }

    fn series_of(&self, epoch: u32) -> &Series {
        match epoch >= self.running.start {
            true => &self.running,
            false => &self.ended[self.ended.partition_point(|series| series.start <= epoch) - 1],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_keeps_its_group_until_there_are_too_many_series() {
        // For each group, its epochs and how many of them it publishes. The first series is one too many.
        let groups = [(1, 0), (1, 0), (3, 2), (3, 2), (3, 2), (3, 0), (1, 0), (1, 0), (4, 1)];
        let (mut history, mut start, mut expected) = (History::new(), 1, Vec::new());
        for (number, (epochs, published)) in (0..).zip(groups) {
            history.begin_group(number, start, 3);
            history.publish(start + published);
            expected.extend((0..epochs).map(|step| (number >= 2).then_some((number, step < published))));
            start += epochs;
        }
        let recall =
            |epoch| history.remembers(epoch).then(|| (history.group_of(epoch), history.is_published(epoch)));
        assert_eq!((1..start).map(recall).collect::<Vec<_>>(), expected);
    }
}
