//! Lets one call through at a time, in an order and with fates that follow from a seed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;

use super::cast::{Cast, Claim, FOUNDER, sql};
use super::gate::{Call, Fate, Gate, Request};
use super::invariants::{self, Verdict};
use super::world::{Author, World};

const DELAY_TURNS: usize = 150;

#[derive(Clone, Copy, Debug)]
pub enum Faults {
    None,
    /// The call with this number meets this fate.
    At(usize, Fate),
    Random,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub seed: u64,
    pub cast: Cast,
    pub faults: Faults,
}

/// Each call in order: whose it was, and what became of it.
pub type Trace = Vec<(usize, Call, Fate)>;
type Claims = Arc<Mutex<BTreeMap<Author, Claim>>>;

struct Actor {
    number: usize,
    task: JoinHandle<()>,
    calls: UnboundedReceiver<Request>,
    delayed: Option<Request>,
    asleep_until: usize,
}

impl Actor {
    /// `None` once it has finished.
    async fn next_call(&mut self) -> Option<Request> {
        tokio::select! {
            biased;
            Some(request) = self.calls.recv() => Some(request),
            end = &mut self.task => end.map(|()| None).unwrap(),
        }
    }
}

impl Schedule {
    pub fn random(seed: u64) -> Self {
        Self { seed, cast: Cast::random(&mut StdRng::seed_from_u64(!seed)), faults: Faults::Random }
    }

    pub fn random_with_view(seed: u64) -> Self {
        Self { seed, cast: Cast::random_with_view(&mut StdRng::seed_from_u64(!seed)), faults: Faults::Random }
    }

    /// On one thread, so that nothing but the seed decides the order.
    pub fn play(&self) -> (Trace, Verdict) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let world = World::new(&self.cast);
            let claims = Claims::default();
            sql(&world.engine(Gate::default(), Arc::default()).await, &self.cast.tables).await.unwrap();
            self.act(FOUNDER, &world, Gate::default(), &claims).await;
            let trace = self.interleave(&world, &claims).await;
            let claims = claims.lock().unwrap().clone();
            (trace, invariants::judge(&world, &self.cast, &claims).await)
        })
    }

    fn act(&self, number: usize, world: &Arc<World>, gate: Gate, claims: &Claims) -> impl Future<Output = ()> + use<> {
        let steps = self.cast.actors[number].clone();
        let world = world.clone();
        let claims = claims.clone();
        let task = self.cast.task;
        async move {
            let author = Arc::<Mutex<Author>>::default();
            let engine = world.engine(gate, author.clone()).await;
            for (place, step) in steps.into_iter().enumerate() {
                *author.lock().unwrap() = (number, place);
                let claim = step.perform(&engine, task, (number, place)).await;
                claims.lock().unwrap().insert((number, place), claim);
            }
        }
    }

    async fn interleave(&self, world: &Arc<World>, claims: &Claims) -> Trace {
        let mut random = StdRng::seed_from_u64(self.seed);
        let mut trace = Trace::new();
        let start = |number| {
            let (gate, calls) = Gate::scheduled();
            let task = tokio::spawn(self.act(number, world, gate, claims));
            Actor { number, task, calls, delayed: None, asleep_until: random.random_range(0..60) }
        };
        let mut actors: Vec<_> = (FOUNDER + 1..self.cast.actors.len()).map(start).collect();
        let switches = *[0.03, 0.1, 0.4].choose(&mut random).unwrap();
        let mut turn = 0;
        while !actors.is_empty() {
            if random.random_ratio(1, 12) {
                land_one(world).await;
            }
            let awake: Vec<_> = (0..actors.len()).filter(|place| actors[*place].asleep_until <= trace.len()).collect();
            if !awake.contains(&turn) || random.random_bool(switches) {
                turn = awake.choose(&mut random).copied().unwrap_or(0);
            }
            let actor = &mut actors[turn];
            if let Some((_, answer)) = actor.delayed.take() {
                _ = answer.send(Fate::IsDelayed);
                continue;
            }
            let Some((call, answer)) = actor.next_call().await else {
                actors.remove(turn);
                continue;
            };
            let fate = self.fate(trace.len(), call, &mut random);
            trace.push((actor.number, call, fate));
            match fate {
                Fate::Kills => actors.remove(turn).task.abort(),
                Fate::IsDelayed => {
                    (actor.delayed, actor.asleep_until) = (Some((call, answer)), trace.len() + DELAY_TURNS)
                }
                _ => _ = answer.send(fate),
            }
            tokio::task::yield_now().await;
        }
        while land_one(world).await {}
        trace
    }

    fn fate(&self, number: usize, call: Call, random: &mut StdRng) -> Fate {
        match self.faults {
            Faults::At(at, fate) if at == number => fate,
            // Most of what can go wrong goes wrong at a commit.
            Faults::Random if random.random_bool(if call == Call::Commit { 0.35 } else { 0.006 }) => {
                *Fate::FAULTS.choose(random).unwrap()
            }
            _ => Fate::Works,
        }
    }
}

/// Delivers a commit that was held up, if there is one.
async fn land_one(world: &Arc<World>) -> bool {
    let Some((change, author)) = world.state().late.pop() else { return false };
    world.commit(&change, author).await;
    true
}
