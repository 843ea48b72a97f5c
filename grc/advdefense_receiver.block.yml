id: advdefense_receiver
label: Receiver
category: '[Adversarial Defense]/4 Framed Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16, APSK32]
- id: sps
  label: Samples/Symbol
  dtype: int
  default: '8'
- id: rolloff
  label: Roll-off
  dtype: float
  default: '0.25'
- id: code_rate
  label: Code Rate
  dtype: enum
  default: '''2/3'''
  options: ['''2/3''', '''1/2''']
  option_labels: [2/3, 1/2]
- id: symbols
  label: Show Symbols
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: stream
  dtype: complex

outputs:
- label: bits
  domain: stream
  dtype: byte
- label: symbols
  domain: stream
  dtype: complex
  multiplicity: ${ 1 if symbols else 0 }

asserts:
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in 'GFSK CPFSK 8PSK PSK8 BPSK
  QPSK PAM4 4PAM QAM16 16QAM QAM64 64QAM GMSK MSK APSK16 16APSK APSK32 32APSK'.split() }
- ${ sps in range(2, 65) }
- ${ 0 < rolloff <= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.receiver(${modulation}, ${sps}, ${rolloff}, ${code_rate}, symbols=${symbols})
  callbacks:
  - set_modulation(${modulation})

documentation: |
  Finds a Transmitter's frames, recovers level, DC, frequency, phase, timing and multipath for each, and decodes it. It knows nothing of any perturbation.

  Input:
      Baseband samples at any level, within 0.005 cycles a sample and 50 ppm.

  Output:
      bits: one a byte, of every frame found, for a Frame Sink.
      symbols: of those frames, at unit gain.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16 or APSK32.
      Samples/Symbol: a whole number from 2 to 64.
      Roll-off: of the root-raised-cosine pulse, which spans 10 symbols. FSK ignores it.
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.
      Show Symbols: adds the second output.

file_format: 1
