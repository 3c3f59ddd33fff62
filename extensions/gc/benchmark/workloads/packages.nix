# Package sets as fixed points of overlays, evaluated without a store.
let
  inherit (builtins) attrValues concatStringsSep foldl' genList listToAttrs mapAttrs stringLength;
  steps = builtins.fromJSON (builtins.getEnv "STEPS");
  name = i: "package-${toString i}";
  fix = f: let result = f result; in result;
  extend = base: overlay: self: let super = base self; in super // overlay self super;

  package = self: i: {
    name = name i;
    value = {
      pname = name i;
      flags = genList (k: "--with-${toString (k * i)}") 6;
      inputs = if i == 0 then [ ] else map (k: self.${name (i / k)}) [ 2 3 5 ];
    };
  };
  base = self: listToAttrs (genList (package self) 1000);
  overlay = n: self: mapAttrs (_: old: old // { flags = old.flags ++ [ "-O${toString n}" ]; });
  describe = p: concatStringsSep " " (p.flags ++ map (input: input.pname) p.inputs);
  weigh = n:
    foldl' (sum: p: sum + stringLength (describe p)) 0
      (attrValues (fix (foldl' extend base (genList (k: overlay (n + k)) 8))));
in
foldl' (sum: n: sum + weigh n) 0 (genList (n: n) steps)
