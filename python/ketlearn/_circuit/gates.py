"""A method for each row of the gate table. Written by scripts/generate_gates.py; do not edit."""

from typing import Self, Unpack

from ketlearn._arguments import Qubit
from ketlearn._circuit.builder import Builder, Modifiers
from ketlearn.expression import Angle


class Gates(Builder):
    """The base class of `Circuit` that appends the standard gates."""

    def id(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The identity."""
        return self._append_standard("id", [], [qubit], modifiers)

    def x(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Pauli X, the bit flip."""
        return self._append_standard("x", [], [qubit], modifiers)

    def y(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Pauli Y."""
        return self._append_standard("y", [], [qubit], modifiers)

    def z(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Pauli Z, the phase flip."""
        return self._append_standard("z", [], [qubit], modifiers)

    def h(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The Hadamard gate."""
        return self._append_standard("h", [], [qubit], modifiers)

    def s(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The square root of Z, diag(1, i)."""
        return self._append_standard("s", [], [qubit], modifiers)

    def sdg(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The adjoint of S."""
        return self._append_standard("sdg", [], [qubit], modifiers)

    def t(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The square root of S, diag(1, exp(i pi / 4))."""
        return self._append_standard("t", [], [qubit], modifiers)

    def tdg(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The adjoint of T."""
        return self._append_standard("tdg", [], [qubit], modifiers)

    def sx(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The square root of X."""
        return self._append_standard("sx", [], [qubit], modifiers)

    def sxdg(self, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The adjoint of SX."""
        return self._append_standard("sxdg", [], [qubit], modifiers)

    def rx(self, theta: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta X / 2)."""
        return self._append_standard("rx", [theta], [qubit], modifiers)

    def ry(self, theta: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta Y / 2)."""
        return self._append_standard("ry", [theta], [qubit], modifiers)

    def rz(self, theta: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta Z / 2)."""
        return self._append_standard("rz", [theta], [qubit], modifiers)

    def p(self, lam: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """The phase gate, diag(1, exp(i lam))."""
        return self._append_standard("p", [lam], [qubit], modifiers)

    def u(self, theta: Angle, phi: Angle, lam: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Any one-qubit gate: P(lam), then RY(theta), then P(phi)."""
        return self._append_standard("u", [theta, phi, lam], [qubit], modifiers)

    def u1(self, lam: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """OpenQASM 2's name for P."""
        return self._append_standard("u1", [lam], [qubit], modifiers)

    def u2(self, phi: Angle, lam: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """U(pi / 2, phi, lam)."""
        return self._append_standard("u2", [phi, lam], [qubit], modifiers)

    def u3(self, theta: Angle, phi: Angle, lam: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """OpenQASM 2's name for U."""
        return self._append_standard("u3", [theta, phi, lam], [qubit], modifiers)

    def rot(
        self, phi: Angle, theta: Angle, omega: Angle, qubit: Qubit, **modifiers: Unpack[Modifiers]
    ) -> Self:
        """RZ(phi), then RY(theta), then RZ(omega), as PennyLane's Rot."""
        return self._append_standard("rot", [phi, theta, omega], [qubit], modifiers)

    def gphase(self, gamma: Angle, **modifiers: Unpack[Modifiers]) -> Self:
        """The global phase exp(i gamma)."""
        return self._append_standard("gphase", [gamma], [], modifiers)

    def cx(self, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled X, or CNOT."""
        return self._append_standard("cx", [], [control, target], modifiers)

    def cy(self, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled Y."""
        return self._append_standard("cy", [], [control, target], modifiers)

    def cz(self, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled Z."""
        return self._append_standard("cz", [], [control, target], modifiers)

    def ch(self, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled H."""
        return self._append_standard("ch", [], [control, target], modifiers)

    def csx(self, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled SX."""
        return self._append_standard("csx", [], [control, target], modifiers)

    def crx(self, theta: Angle, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled RX."""
        return self._append_standard("crx", [theta], [control, target], modifiers)

    def cry(self, theta: Angle, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled RY."""
        return self._append_standard("cry", [theta], [control, target], modifiers)

    def crz(self, theta: Angle, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled RZ."""
        return self._append_standard("crz", [theta], [control, target], modifiers)

    def cp(self, lam: Angle, control: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled P."""
        return self._append_standard("cp", [lam], [control, target], modifiers)

    def cu(
        self,
        theta: Angle,
        phi: Angle,
        lam: Angle,
        gamma: Angle,
        control: Qubit,
        target: Qubit,
        **modifiers: Unpack[Modifiers],
    ) -> Self:
        """Controlled exp(i gamma) U(theta, phi, lam)."""
        return self._append_standard("cu", [theta, phi, lam, gamma], [control, target], modifiers)

    def swap(self, qubit1: Qubit, qubit2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Exchanges two qubits."""
        return self._append_standard("swap", [], [qubit1, qubit2], modifiers)

    def rxx(self, theta: Angle, qubit1: Qubit, qubit2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta XX / 2)."""
        return self._append_standard("rxx", [theta], [qubit1, qubit2], modifiers)

    def ryy(self, theta: Angle, qubit1: Qubit, qubit2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta YY / 2)."""
        return self._append_standard("ryy", [theta], [qubit1, qubit2], modifiers)

    def rzz(self, theta: Angle, qubit1: Qubit, qubit2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta ZZ / 2)."""
        return self._append_standard("rzz", [theta], [qubit1, qubit2], modifiers)

    def rzx(self, theta: Angle, qubit1: Qubit, qubit2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """exp(-i theta ZX / 2)."""
        return self._append_standard("rzx", [theta], [qubit1, qubit2], modifiers)

    def ccx(self, control1: Qubit, control2: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """X with two controls, the Toffoli gate."""
        return self._append_standard("ccx", [], [control1, control2, target], modifiers)

    def ccz(self, control1: Qubit, control2: Qubit, target: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Z with two controls."""
        return self._append_standard("ccz", [], [control1, control2, target], modifiers)

    def cswap(self, control: Qubit, target1: Qubit, target2: Qubit, **modifiers: Unpack[Modifiers]) -> Self:
        """Controlled SWAP, the Fredkin gate."""
        return self._append_standard("cswap", [], [control, target1, target2], modifiers)
