//! One rank's part in the exchange, as a state machine that asks for collective operations.
//!
//! Its driver feeds it windows, starts the operations that it asks for, hands back their results in
//! any order, and acts on its outputs. `docs/method.md` describes the protocol.

mod history;
mod interface;
pub(crate) mod messages;
mod open_window;
mod pacing;
mod rank_state;
mod root;
mod schedule;

pub use interface::{Config, Operation, OperationId, OperationKind, Output, Verdict};
pub use messages::fold;
pub use pacing::{MAX_LEAD, MIN_LEAD};
pub use schedule::STREAMS;

use crate::cluster::Candidate;
use crate::decided::RankProfile;
use crate::features::{Point, Smoother};
use crate::layout::Layout;
use crate::metrics::evaluation::{Dataflow, Identity};
use crate::network::Place;
use crate::summary::{Progress, Summary};
use crate::units::{Nanos, WindowNumber};
use crate::waits::{Clock, Instances, Meetings, RankWaits, Splitter, WaitTotals};
use crate::window::RankWindow;
use history::VerdictHistory;
use open_window::{Contribution, OpenWindow, Unsplit};
use pacing::Grant;
use rank_state::{RankState, Terms};
use root::Root;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// Grants follow the decisions, so without this the later stages could fall ever further behind while ranks catch up.
const MOST_OPEN_WINDOWS: usize = MAX_LEAD as usize * 3 / 2;

#[derive(Debug)]
pub struct Exchange {
    state: RankState,
    /// Oldest first.
    open_windows: VecDeque<OpenWindow>,
    next_step: u64,
    next_window: WindowNumber,
    finished: bool,
    smoother: Smoother,
}

impl Exchange {
    /// `layout` names the groups in the root's results; other ranks need none.
    pub fn new(config: Config, place: Place, layout: Option<Layout>) -> Self {
        let dataflow = Dataflow::new(config.metrics.clone(), &config.calls);
        Self::sharing(Arc::new(config), Arc::new(dataflow), place, layout)
    }

    /// For many ranks in one process.
    pub(crate) fn sharing(
        config: Arc<Config>,
        dataflow: Arc<Dataflow>,
        mut place: Place,
        layout: Option<Layout>,
    ) -> Self {
        let order = place.gathered.take();
        let state = RankState {
            root: order.map(|order| Box::new(Root::new(layout.unwrap_or_default(), *order, config.metrics.clone()))),
            config,
            place,
            history: VerdictHistory::default(),
            grant: Grant::FIRST,
            clock: Clock::default(),
            splitter: Splitter::default(),
            terms: [Terms { from: 0, span: Grant::FIRST.span, dataflow }].into(),
            operations: VecDeque::with_capacity(1),
            outstanding: 0,
            outputs: VecDeque::with_capacity(1),
        };
        let (open_windows, smoother) = (VecDeque::with_capacity(1), Smoother::default());
        Self { state, open_windows, next_step: 0, next_window: WindowNumber(0), finished: false, smoother }
    }

    /// The intervals that the next contribution must cover. `None` while the pipeline is full, and
    /// after the last window.
    pub fn wanted(&self) -> Option<Range<WindowNumber>> {
        let grant = &self.state.grant;
        let horizon = if self.finished { grant.finished_horizon } else { grant.horizon };
        let span = u64::from(self.state.terms_of(self.next_step).span);
        (self.next_step < horizon && self.open_windows.len() < MOST_OPEN_WINDOWS)
            .then(|| self.next_window..WindowNumber(self.next_window.0 + span))
    }

    /// Gives the rank's counters for the wanted intervals; does nothing if none are wanted.
    ///
    /// `finished` is when the rank entered `MPI_Finalize`, given with the contribution that holds that
    /// moment and with every later one. `backlog` is how many more closed intervals wait on this rank.
    pub fn contribute(&mut self, window: RankWindow, finished: Option<Nanos>, backlog: u64) {
        self.contribute_with(window, RankWaits { is_partial: true, ..RankWaits::default() }, finished, backlog);
    }

    /// As [`Exchange::contribute`], with what is needed to split the rank's MPI time.
    pub fn contribute_with(&mut self, window: RankWindow, mut waits: RankWaits, finished: Option<Nanos>, backlog: u64) {
        let Some(windows) = self.wanted() else { return };
        let (step, state) = (self.next_step, &mut self.state);
        while state.terms.get(1).is_some_and(|terms| terms.from <= step) {
            state.terms.pop_front();
        }
        let meetings = Meetings::of(&waits);
        state.clock.correct(&mut waits);
        let (config, place, terms) = (&state.config, &state.place, &state.terms[0]);
        let profile = RankProfile::of(&window, &config.calls);
        let own_point = Point::of(&profile, config.interval, terms.span, step == 0);
        let point = self.smoother.smooth(own_point, config.smoothing);
        let identity = Identity {
            rank: place.rank,
            groups: [0, place.node.group, place.program.group, 0],
            first: [false, place.node.first, place.program.first, false],
        };
        let candidate = Candidate { rank: place.rank, point, since: state.history.claim(step), conduct: profile };
        let mut summary = Summary::of_rank(config.rule(), candidate, &window, Progress::of_rank(finished, backlog));
        summary.instances = Instances::of(std::mem::take(&mut waits.instances));
        let contribution = Contribution {
            identity,
            point,
            own_point: finished.is_none().then_some(own_point),
            values: terms.dataflow.start(&identity, &window),
            summary,
            unsplit: Box::new(Unsplit { time: window.time, waits, meetings }),
        };
        (self.next_step, self.next_window, self.finished) = (step + 1, windows.end, finished.is_some());
        self.open_windows.push_back(OpenWindow::new(step, windows, terms.dataflow.clone(), contribution));
        self.advance_from(self.open_windows.len() - 1);
    }

    /// The driver must start operations in the order in which it gets them.
    pub fn next_operation(&mut self) -> Option<Operation> {
        self.state.operations.pop_front()
    }

    /// `data` is the reduced or gathered bytes on the leader, the broadcast bytes on all, else empty.
    pub fn complete(&mut self, id: OperationId, data: Vec<u8>) {
        self.state.outstanding = self.state.outstanding.saturating_sub(1);
        if let Some(index) = self.open_windows.iter().position(|open| open.step == id.step) {
            self.open_windows[index].answer(id.stop, data);
            self.advance_from(index);
        }
    }

    pub fn next_output(&mut self) -> Option<Output> {
        self.state.outputs.pop_front()
    }

    /// The waiting and transfer of the calls that have been split since this was last asked.
    pub fn take_wait_totals(&mut self) -> WaitTotals {
        std::mem::take(&mut self.state.splitter.totals)
    }

    /// On the root only. The answer is the next [`Output::MetricsAdded`], which is ready at once.
    pub fn add_metrics(&mut self, request: String, statements: String) {
        if let Some(root) = &mut self.state.root {
            let outcome = root.add_metrics(&statements);
            self.state.outputs.push_back(Output::MetricsAdded { request, statements, outcome });
        }
    }

    /// Whether every operation of the last window has completed. Outputs may remain to be taken.
    pub fn is_done(&self) -> bool {
        self.state.grant.ended && self.wanted().is_none() && self.open_windows.is_empty() && self.state.outstanding == 0
    }

    fn advance_from(&mut self, first: usize) {
        let open_windows = self.open_windows.make_contiguous();
        for index in first..open_windows.len() {
            let (ahead, rest) = open_windows.split_at_mut(index);
            rest[0].advance(ahead.last(), &mut self.state);
        }
        while self.open_windows.front().is_some_and(|open| open.is_complete(&self.state)) {
            self.open_windows.pop_front();
        }
    }
}
