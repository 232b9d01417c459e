version: 1
kind: quarto
agent: master
libraries: [traps]
