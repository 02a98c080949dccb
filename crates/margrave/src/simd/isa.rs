//! The instruction sets that this processor has, and the one in use.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

#[cfg(target_arch = "x86_64")]
use super::avx512;
use super::{Real, unit};

/// Two of the widest vectors, in f32 lanes. Arrays that must hold whole vectors are padded to it.
pub(crate) const PADDING: usize = 32;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Isa {
    pub name: &'static str,
    pub(crate) level: Level,
    /// For the tiles. On the first processors with AVX-512, `level` is only AVX2.
    #[cfg(target_arch = "x86_64")]
    pub(crate) avx512: Option<avx512::Avx512>,
}

impl Isa {
    /// The best one, unless the environment variable `MARGRAVE_SIMD` names another.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Isa> = LazyLock::new(|| {
            let wanted = std::env::var("MARGRAVE_SIMD").unwrap_or_default();
            let available = Isa::available();
            *available.iter().find(|isa| isa.name == wanted).unwrap_or(&available[0])
        });
        *CHOSEN
    }

    /// Best first.
    pub(crate) fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let wide = [
            ("avx512", avx512::Avx512::detect().map(|_| best)),
            ("avx2", best.as_avx2().map(Simd::level)),
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
        ];
        #[cfg(target_arch = "aarch64")]
        let wide = [("neon", best.as_neon().map(Simd::level))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let wide = [("best", Some(best))];
        let named = |(name, level): (_, Option<Level>)| {
            Some(Self {
                name,
                level: level?,
                #[cfg(target_arch = "x86_64")]
                avx512: avx512::Avx512::detect().filter(|_| name == "avx512"),
            })
        };
        wide.into_iter().chain([("baseline", Some(Level::baseline()))]).filter_map(named).collect()
    }

    /// Runs plain loops, which the compiler vectorises for this instruction set as far as they are
    /// inlined. No result depends on it.
    #[inline(always)]
    pub fn vectorised<R>(self, loops: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.level.as_avx2() {
            return avx2.vectorize(loops);
        }
        loops()
    }

    /// The number of `T` in two of a tile's vectors.
    pub fn pair_lanes<T: Real>(self) -> usize {
        fn lanes<U: unit::Unit, T: Real>(_: U) -> usize {
            unit::lanes::<U, T>()
        }
        2 * unit::with_unit!(self, unit => lanes::<_, T>(unit))
    }

    /// Whether a tile's multiply-add rounds once, not twice.
    pub fn is_fused(self) -> bool {
        fn is_fused<U: unit::Unit>(_: U) -> bool {
            U::IS_FUSED
        }
        unit::with_unit!(self, unit => is_fused(unit))
    }
}

/// The name of the instruction set in use.
pub fn instruction_set() -> &'static str {
    Isa::chosen().name
}

/// The names of all that this processor has, best first.
pub fn instruction_sets() -> Vec<&'static str> {
    Isa::available().iter().map(|isa| isa.name).collect()
}
