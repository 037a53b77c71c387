# As samples.py.
id, _, micros, number = ARGV[0].dup.force_encoding("UTF-8"), *ARGV.drop(1)
number = number.to_i
Cart = Struct.new(:owner)
at = Time.at(0, micros.to_i, :usec).utc
value = {"id" => id, again: id, 7 => [number, -number, number + 0.5, number.to_s.b, 2**70, nil, true], cart: Cart.new(id + "!"), at: at}
puts "marshal " + Marshal.dump(value).unpack1("H*")
