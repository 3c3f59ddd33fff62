;; Compiles a large module of Guile's own, and prints the code.
(use-modules (system base compile) (ice-9 binary-ports))

(put-bytevector (current-output-port)
                (call-with-input-file (%search-load-path "ice-9/psyntax-pp.scm")
                  (lambda (port) (read-and-compile port #:to 'bytecode #:optimization-level 1))))
