"""The parts that come with the package."""

from friedmann.cosmology.parts import (
    curvature,
    gravity,
    lensing,
    luminosity,
    matter,
    neutrinos,
    primordial,
    ruler,
    thermal,
)
from friedmann.cosmology.parts.dark.decay import Decay
from friedmann.cosmology.parts.dark.energy import MomentumExchange, SoundSpeed
from friedmann.cosmology.parts.dark.matter import DarkMatterPressure
from friedmann.cosmology.parts.dark.radiation import FluidRadiation, RadiationDrag
from friedmann.cosmology.parts.dark.scattering import BaryonScattering
from friedmann.cosmology.parts.dark.sterile import SterileNeutrino
from friedmann.cosmology.parts.inflation.reheating import Reheating
from friedmann.cosmology.parts.part import Part
from friedmann.cosmology.parts.tensors import Tensors

# Every model has these, or others in their roles. Their order is that of the parameters in every table, in
# which the history, gravity and any further parts follow, and the free scales come last.
COMMON: tuple[Part, ...] = (
    matter.Matter(),
    neutrinos.Neutrinos(),
    primordial.PowerLaw(),
    thermal.OpticalDepth(),
    primordial.Running(),
    lensing.LensingAmplitude(),
    thermal.StandardHelium(),
    curvature.Curvature(),
)
SCALES = matter.Scales()
# A model gains one of these when any of its parameters is freed or set.
OPTIONAL: tuple[Part, ...] = (
    gravity.LateCoupling(),
    gravity.LateLensing(),
    gravity.GrowthIndex(),
    neutrinos.EffectiveMass(),
    thermal.Helium(),
    thermal.EarlyConstants(),
    DarkMatterPressure(),
    FluidRadiation(),
    RadiationDrag(),
    SoundSpeed(),
    MomentumExchange(),
    Decay(),
    BaryonScattering(),
    SterileNeutrino(),
    Tensors(),
    Reheating(),
    luminosity.Duality(),
    ruler.FreeRuler(),
)
_USUAL = {name for part in COMMON for name in part.parameters}
SWITCHES = {name: part for part in OPTIONAL for name in part.parameters if name not in _USUAL}
