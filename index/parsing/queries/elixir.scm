(call
  target: (identifier) @_form
  (arguments . (alias) @name)
  (do_block) @body
  (#any-of? @_form "defmodule" "defprotocol")) @class
(call
  target: (identifier) @_form
  (arguments .
    [(identifier) @name
     (call target: (identifier) @name)
     (binary_operator left: (call target: (identifier) @name))])
  (do_block)? @body
  (#any-of? @_form "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function
(unary_operator operator: "@") @lead

(call
  target: (identifier) @_form
  (arguments . [(alias) (dot)] @module)
  (#any-of? @_form "alias" "import" "require" "use")) @import
